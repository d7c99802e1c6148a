package connector

import (
	"errors"
	"fmt"
	"time"
)

// Class says what the task does about an error.
type Class uint8

// The classes of error.
const (
	// Transient errors are retried with backoff and never become dead letters.
	// One that wraps context.DeadlineExceeded counts as a timeout.
	Transient Class = iota + 1
	// BadRecord errors belong to one record; errors.tolerance decides what happens to it.
	BadRecord
	// Fatal errors need a person, and fail the task.
	Fatal
	// Dropped errors are bad records that a plugin's own keys say to skip,
	// whatever errors.tolerance is. They are logged and counted.
	Dropped
)

// ErrDimensions is wrapped by a sink's error for a vector of another length than its collection's.
var ErrDimensions = errors.New("the vector's length does not fit")

type classified struct {
	error
	class Class
}

func (e classified) Unwrap() error { return e.error }

// Mark returns err in this class, or nil for nil.
func (c Class) Mark(err error) error {
	if err == nil {
		return nil
	}
	return classified{err, c}
}

// ClassOf returns err's outermost mark, or the class unmarked if it has none.
func ClassOf(err error, unmarked Class) Class {
	if marked, ok := errors.AsType[classified](err); ok {
		return marked.class
	}
	return unmarked
}

type postponed struct {
	error
	wait time.Duration
}

func (e postponed) Unwrap() error { return e.error }

// After returns err with a service's request to wait that long before the next attempt.
func After(wait time.Duration, err error) error {
	if err == nil || wait <= 0 {
		return err
	}
	return postponed{err, wait}
}

// WaitOf returns the wait that err asks for, up to an hour, or 0.
func WaitOf(err error) time.Duration {
	asked, _ := errors.AsType[postponed](err)
	return min(asked.wait, time.Hour)
}

// Vanished returns the fatal error for a collection that has been dropped under its task. Going on
// would leave a store that looks current and lacks everything from before. what names it, as in
// "the table books", and before is a step to take first, or empty. The worker adds the ways on.
func Vanished(what, before string) error {
	if before != "" {
		before = "; " + before
	}
	return Fatal.Mark(fmt.Errorf("%s %w, with all that it held%s", what, ErrVanished, before))
}

// ErrVanished is wrapped by the errors of [Vanished].
var ErrVanished = errors.New("was dropped while the task ran")

// IsRecordsFault reports whether err is marked [BadRecord] or [Dropped].
func IsRecordsFault(err error) bool {
	class := ClassOf(err, Transient)
	return class == BadRecord || class == Dropped
}
