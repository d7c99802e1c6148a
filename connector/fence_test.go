package connector

import (
	"errors"
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFenceSendsNothingForATaskThatLostItsPartitions(t *testing.T) {
	var fence Fence
	connect := func() net.Conn {
		near, far := net.Pipe()
		go func() { _, _ = io.Copy(io.Discard, far) }()
		t.Cleanup(func() { _ = far.Close() })
		return fence.Guard(near)
	}
	send := func(conn net.Conn) error {
		_, err := conn.Write([]byte("x"))
		return err
	}
	busy, idle, held := connect(), connect(), true
	fence.Raise(func() bool { return held })()
	require.NoError(t, send(idle), "an orderly handover keeps the connections")

	lower := fence.Raise(func() bool { return held })
	require.NoError(t, send(busy))
	held = false
	require.ErrorIs(t, send(busy), errFenced)
	lower()
	require.Error(t, send(idle), "what it had queued must not go out under the next assignment")
	require.NoError(t, send(connect()))
}

func TestOnlyAnAnswerOrAFailedDialSettlesAWrite(t *testing.T) {
	require.True(t, IsFinished(fmt.Errorf("writing: %w", Transient.Mark(Finished(errors.New("read-only"))))))
	require.True(t, IsFinished(&net.OpError{Op: "dial"}))
	require.False(t, IsFinished(&net.OpError{Op: "read"}))
	require.False(t, IsFinished(io.EOF))
}
