// Package wake has the two ways in which a goroutine is woken: by a signal of new work, or after a time.
package wake

import (
	"context"
	"time"
)

// Signal leaves one wake-up in a channel of capacity 1, however often it is called.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Sleep waits for d, or until ctx ends. It reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
