package connector

import (
	"errors"
	"net"
)

// A late write is one that the store applies after its task has given up on it, and so
// perhaps after a newer one. The task repairs those that land within a window, and a
// [Fence] keeps the others from being sent.

type settled struct{ error }

func (e settled) Unwrap() error { return e.error }

// Settled marks an error of a Write, or of one document, as leaving nothing under way: the store has answered, or was
// not asked. After any other, the task takes it that the write may land later. Nil stays nil.
func Settled(err error) error {
	if err == nil {
		return nil
	}
	return settled{err}
}

// IsSettled reports whether err was marked by [Settled], or says that no connection was made.
func IsSettled(err error) bool {
	_, marked := errors.AsType[settled](err)
	failure, ok := errors.AsType[*net.OpError](err)
	return marked || ok && failure.Op == "dial"
}
