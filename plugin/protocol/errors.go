package protocol

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"vecsink/connector"
)

var classes = map[Error_Class]connector.Class{
	Error_CLASS_TRANSIENT:  connector.Transient,
	Error_CLASS_BAD_RECORD: connector.BadRecord,
	Error_CLASS_FATAL:      connector.Fatal,
	Error_CLASS_DROPPED:    connector.Dropped,
}

var causes = map[Error_Cause]error{
	Error_CAUSE_TIMEOUT:    context.DeadlineExceeded,
	Error_CAUSE_DIMENSIONS: connector.ErrDimensions,
	Error_CAUSE_VANISHED:   connector.ErrVanished,
}

// NewError returns the message for a sink's error, or nil for nil.
func NewError(err error) *Error {
	if err == nil {
		return nil
	}
	e := &Error{Message: Text(err.Error()), RetryAfterMs: connector.WaitOf(err).Milliseconds(), Finished: connector.IsFinished(err)}
	for onWire, class := range classes {
		if connector.ClassOf(err, connector.Transient) == class {
			e.Class = onWire
		}
	}
	for onWire, cause := range causes {
		if errors.Is(err, cause) {
			e.Causes = append(e.Causes, onWire)
		}
	}
	slices.Sort(e.Causes)
	return e
}

// Text makes a message fit for a string field, as protobuf refuses one that is not UTF-8.
func Text(message string) string { return strings.ToValidUTF8(message, "\uFFFD") }

// Err returns the error that e stands for, with its marks and causes, or nil for nil.
// A class that this version does not know is fatal.
func (e *Error) Err() error {
	if e == nil {
		return nil
	}
	remote := &remoteError{message: e.GetMessage()}
	for _, onWire := range e.GetCauses() {
		if cause, known := causes[onWire]; known {
			remote.causes = append(remote.causes, cause)
		}
	}
	class, known := classes[e.GetClass()]
	if !known {
		class = connector.Fatal
	}
	err := class.Mark(connector.After(time.Duration(e.GetRetryAfterMs())*time.Millisecond, remote))
	if e.GetFinished() {
		return connector.Finished(err)
	}
	return err
}

type remoteError struct {
	message string
	causes  []error
}

func (e *remoteError) Error() string   { return e.message }
func (e *remoteError) Unwrap() []error { return e.causes }
