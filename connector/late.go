package connector

import (
	"errors"
	"net"
)

// A late write is one that the store applies after its task has given up on it, and so
// perhaps after a newer one. The task repairs those that land within a window, and a
// [Fence] keeps the others from being sent.

type finished struct{ error }

func (e finished) Unwrap() error { return e.error }

// Finished marks an error of a Write, or of one document, to say that nothing is still in flight: the store
// has answered, or was never asked. After any other error, the task assumes that the write may still be
// applied later. It returns nil for nil.
func Finished(err error) error {
	if err == nil {
		return nil
	}
	return finished{err}
}

// IsFinished reports whether err was marked by [Finished], or says that no connection was made.
func IsFinished(err error) bool {
	_, marked := errors.AsType[finished](err)
	failure, ok := errors.AsType[*net.OpError](err)
	return marked || ok && failure.Op == "dial"
}
