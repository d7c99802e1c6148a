package worker_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/worker/overview"
)

func TestUnfindableObjectsLeaveTheConnectorUnverifiedUntilAllAreFound(t *testing.T) {
	n := newCluster(t, 1).start()
	ctx := t.Context()
	n.put(nil)
	n.drain(message("a", 1))
	n.awaitCondition(overview.OK)
	handle, err := n.Sessions.Handle(ctx, name)
	require.NoError(t, err)

	require.NoError(t, handle.NoteUnfindable(ctx, "Items"))
	require.Contains(t, fmt.Sprint(n.awaitCondition(overview.Unverified).Advice), "vecsink verify "+name+" --search-all --repair")
	require.NoError(t, handle.NoteAllFound(ctx))
	n.awaitCondition(overview.OK)

	require.NoError(t, handle.NoteUnfindable(ctx, "Items"))
	n.put(keys{"accept.changes": accepting(t, fmt.Sprint(n.awaitCondition(overview.Unverified).Advice))})
	n.awaitCondition(overview.OK)
}
