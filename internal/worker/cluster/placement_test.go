package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/worker/state"
)

func tasksOf(items []state.WorkItem) []state.WorkItem {
	return slices.DeleteFunc(slices.Clone(items), func(u state.WorkItem) bool { return u.Task == state.NoTask })
}

func TestPlacementIsCompleteEvenAndSticky(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	running := make([][]state.WorkItem, 1)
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
		var items []state.WorkItem
		for name := range 8 {
			for task := state.NoTask; task < sizes[name]-1; task++ {
				items = append(items, state.WorkItem{Connector: fmt.Sprint(name), Task: task})
			}
		}
		placed := Place(items, running)
		require.ElementsMatch(t, items, slices.Concat(placed...))

		// A worker must give up what it has past the even share; the remainder spares one each.
		share, remainder := len(tasksOf(items))/len(running), len(tasksOf(items))%len(running)
		moved, excess, crowded := 0, 0, 0
		for i := range placed {
			require.Contains(t, []int{share, share + 1}, len(tasksOf(placed[i])))
			had := slices.DeleteFunc(tasksOf(running[i]), func(u state.WorkItem) bool { return !slices.Contains(items, u) })
			if len(had) > share {
				excess, crowded = excess+len(had)-share, crowded+1
			}
			moved += len(slices.DeleteFunc(had, func(u state.WorkItem) bool { return slices.Contains(placed[i], u) }))
		}
		require.Equal(t, excess-min(crowded, remainder), moved)
		running = placed
	}
}

func TestAConnectorsTasksSpreadOut(t *testing.T) {
	var items []state.WorkItem
	for _, name := range []string{"a", "b"} {
		items = append(items, state.WorkItem{Connector: name, Task: 0}, state.WorkItem{Connector: name, Task: 1})
	}
	for _, share := range Place(items, [][]state.WorkItem{items, nil}) {
		require.NotEqual(t, share[0].Connector, share[1].Connector)
	}
}
