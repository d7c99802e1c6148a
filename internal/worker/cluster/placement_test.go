package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/worker/state"
)

func tasksOf(units []state.Unit) []state.Unit {
	return slices.DeleteFunc(slices.Clone(units), func(u state.Unit) bool { return u.Task == state.NoTask })
}

func TestPlacementIsCompleteEvenAndSticky(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	running := make([][]state.Unit, 1)
	sizes := map[int]int{}
	for range 500 {
		switch n := random.IntN(4); {
		case n == 0 && len(running) < 7:
			running = append(running, nil)
		case n == 1 && len(running) > 1:
			gone := random.IntN(len(running))
			running = slices.Delete(running, gone, gone+1)
		default:
			sizes[random.IntN(8)] = random.IntN(7)
		}
		var units []state.Unit
		for name := range 8 {
			for task := state.NoTask; task < sizes[name]-1; task++ {
				units = append(units, state.Unit{Connector: fmt.Sprint(name), Task: task})
			}
		}
		placed := Place(units, running)
		require.ElementsMatch(t, units, slices.Concat(placed...))

		// A worker must give up what it has past the even share; the remainder spares one each.
		share, remainder := len(tasksOf(units))/len(running), len(tasksOf(units))%len(running)
		moved, excess, crowded := 0, 0, 0
		for i := range placed {
			require.Contains(t, []int{share, share + 1}, len(tasksOf(placed[i])))
			had := slices.DeleteFunc(tasksOf(running[i]), func(u state.Unit) bool { return !slices.Contains(units, u) })
			if len(had) > share {
				excess, crowded = excess+len(had)-share, crowded+1
			}
			moved += len(slices.DeleteFunc(had, func(u state.Unit) bool { return slices.Contains(placed[i], u) }))
		}
		require.Equal(t, excess-min(crowded, remainder), moved)
		running = placed
	}
}

func TestAConnectorsTasksSpreadOut(t *testing.T) {
	var units []state.Unit
	for _, name := range []string{"a", "b"} {
		units = append(units, state.Unit{Connector: name, Task: 0}, state.Unit{Connector: name, Task: 1})
	}
	for _, share := range Place(units, [][]state.Unit{units, nil}) {
		require.NotEqual(t, share[0].Connector, share[1].Connector)
	}
}
