package protocol_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"vecsink/connector"
	"vecsink/plugin/protocol"
)

func crossed(t *testing.T, err error) error {
	sent, marshalErr := proto.Marshal(&protocol.OpenResponse{Error: protocol.NewError(err)})
	require.NoError(t, marshalErr)
	var received protocol.OpenResponse
	require.NoError(t, proto.Unmarshal(sent, &received))
	return received.GetError().Err()
}

func TestAnErrorKeepsWhatTheTaskAsksOfIt(t *testing.T) {
	require.NoError(t, crossed(t, nil))

	timeout := crossed(t, context.DeadlineExceeded)
	require.ErrorIs(t, timeout, context.DeadlineExceeded)
	require.Equal(t, connector.Transient, connector.ClassOf(timeout, connector.Fatal))
	require.False(t, connector.IsFinished(timeout))

	sent := connector.Finished(connector.BadRecord.Mark(connector.After(time.Second, fmt.Errorf("too short: %w", connector.ErrDimensions))))
	got := crossed(t, sent)
	require.EqualError(t, got, sent.Error())
	require.ErrorIs(t, got, connector.ErrDimensions)
	require.True(t, connector.IsFinished(got))
	require.Equal(t, connector.BadRecord, connector.ClassOf(got, connector.Transient))
	require.Equal(t, time.Second, connector.WaitOf(got))

	vanished := crossed(t, connector.Fatal.Mark(connector.ErrVanished))
	require.ErrorIs(t, vanished, connector.ErrVanished)
	require.Equal(t, connector.Fatal, connector.ClassOf(vanished, connector.Transient))

	require.EqualError(t, crossed(t, errors.New("the name \xff")), "the name \uFFFD", "an error may quote a record")
	require.Equal(t, connector.Fatal, connector.ClassOf((&protocol.Error{Class: 99}).Err(), connector.Transient))
}
