package state

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func TestAHoldPausesUntilItIsLiftedOrRunsOut(t *testing.T) {
	topic := newStateTopic(t, 1)
	topic.produce(oneTask("a"))
	var told atomic.Int64 // when a change was last announced
	topic.Changed = func() { told.Store(time.Now().UnixMilli()) }
	configs, err := OpenConfigs(t.Context(), topic.Location, Commands{})
	require.NoError(t, err)
	defer configs.Close()
	after := func(change Change) Connector {
		require.NoError(t, configs.Edit(t.Context(), func() (Change, error) { return change, nil }))
		c, _ := configs.Get("a")
		return c
	}

	const far = 4102444800000
	hold := Change{}.SuspendedTarget("a", Started, far)
	require.JSONEq(t, `{"state": "STARTED", "state.v2": "STARTED", "held.until": 4102444800000}`, string(hold[0].Value))
	held := after(hold)
	require.Equal(t, []Target{Paused, Started}, []Target{held.Target, held.Asked()})
	require.Equal(t, Stopped, after(Change{}.SuspendedTarget("a", Stopped, far)).Target)
	require.Equal(t, Started, after(Change{}.Target("a", Started)).Target)

	soon := time.Now().Add(time.Second).UnixMilli()
	after(Change{}.SuspendedTarget("a", Started, soon))
	testenv.Eventually(t, time.Minute, func() error {
		if c, _ := configs.Get("a"); c.Target != Started || told.Load() < soon {
			return fmt.Errorf("the end of the hold was not announced: %+v", c)
		}
		return nil
	})
}
