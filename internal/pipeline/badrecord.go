package pipeline

import (
	"context"
	"errors"
	"fmt"

	"vecsink/connector"
	"vecsink/record"
)

// Connect's names for the stages, which dead letters carry.
const (
	transformStage = "TRANSFORMATION"
	putStage       = "TASK_PUT"
)

var converterStages = [...]string{connector.KeyPart: "KEY_CONVERTER", connector.ValuePart: "VALUE_CONVERTER"}

// A RecordError says which record is bad, where that was found, and why.
type RecordError struct {
	Message *record.Message
	Stage   string // under Connect's name
	Class   string // of the plugin that refused the record
	Cause   error
}

func (e *RecordError) Error() string {
	m := e.Message
	return fmt.Sprintf("bad record in topic %s, partition %d, offset %d: %v", m.Topic, m.Partition, m.Offset, e.Cause)
}

// Dropped reports whether a plugin's own config says to skip the record, whatever errors.tolerance is.
func (e *RecordError) Dropped() bool {
	return connector.ClassOf(e.Cause, connector.BadRecord) == connector.Dropped
}

// IsBadRecord reports whether err is the fault of one record.
func IsBadRecord(err error) bool {
	_, ok := errors.AsType[*RecordError](err)
	return ok
}

// Cause returns the stage at which a bad record failed, and the error without the record's position.
// It returns any other error as it is.
func Cause(err error) (stage string, cause error) {
	if bad, ok := errors.AsType[*RecordError](err); ok {
		return bad.Stage, bad.Cause
	}
	return "", err
}

// classify marks a stage's error with its class, which is unmarked unless the plugin chose one.
// If the error is the record's fault, it is wrapped in a RecordError.
func classify(m *record.Message, stage, pluginClass string, err error, unmarked connector.Class) error {
	if errors.Is(err, context.Canceled) {
		return connector.Transient.Mark(err)
	}
	class := connector.ClassOf(err, unmarked)
	if connector.IsRecordsFault(class.Mark(err)) {
		err = &RecordError{m, stage, pluginClass, err}
	}
	return class.Mark(err)
}

// Refused returns the error for a message whose document the sink's Write has refused.
func (plan *Plan) Refused(m *record.Message, cause error) *RecordError {
	return &RecordError{m, putStage, plan.class, cause}
}

// Tolerates reports whether err is a bad record that a task skips, and does not fail at.
func (plan *Plan) Tolerates(err error) bool {
	bad, ok := errors.AsType[*RecordError](err)
	return ok && (bad.Dropped() || plan.toleratesAll())
}

func (plan *Plan) toleratesAll() bool { return plan.config.String(toleranceKey) == "all" }
