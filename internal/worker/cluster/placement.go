package cluster

import (
	"cmp"
	"slices"

	"vecsink/internal/worker/state"
)

// Place divides the work items among workers, given what each runs now. No worker gets two
// tasks more than another, a work item moves only when that balance requires it, and one
// connector's tasks spread out where there is a choice.
func Place(items []state.WorkItem, running [][]state.WorkItem) [][]state.WorkItem {
	placed := make([][]state.WorkItem, len(running))
	// A connector itself only reports its status, so it does not count as load.
	for _, tasks := range []bool{true, false} {
		group := slices.DeleteFunc(slices.Clone(items), func(u state.WorkItem) bool { return (u.Task != state.NoTask) != tasks })
		for i, share := range placeEvenly(group, running) {
			placed[i] = append(placed[i], share...)
		}
	}
	return placed
}

// A share is one worker's work items.
type share struct {
	items       []state.WorkItem
	byConnector map[string]int
	quota       int
}

func (s *share) add(u state.WorkItem) {
	s.items = append(s.items, u)
	s.byConnector[u.Connector]++
}

// removeOne takes away a work item of the connector that has the most work items in this share.
func (s *share) removeOne() state.WorkItem {
	at := 0
	for i, u := range s.items {
		if s.byConnector[u.Connector] >= s.byConnector[s.items[at].Connector] {
			at = i
		}
	}
	u := s.items[at]
	s.items = slices.Delete(s.items, at, at+1)
	s.byConnector[u.Connector]--
	return u
}

func placeEvenly(items []state.WorkItem, running [][]state.WorkItem) [][]state.WorkItem {
	free := make(map[state.WorkItem]bool, len(items))
	for _, u := range items {
		free[u] = true
	}
	shares := make([]*share, len(running))
	for i, own := range running {
		shares[i] = &share{byConnector: map[string]int{}}
		for _, u := range own {
			if free[u] {
				free[u] = false
				shares[i].add(u)
			}
		}
	}
	// The fullest workers get the remainder of the division, so that as few work items as possible move.
	fullestFirst := slices.SortedStableFunc(slices.Values(shares), func(a, b *share) int { return len(b.items) - len(a.items) })
	for rank, s := range fullestFirst {
		s.quota = len(items) / len(shares)
		if rank < len(items)%len(shares) {
			s.quota++
		}
		for len(s.items) > s.quota {
			free[s.removeOne()] = true
		}
	}
	for _, u := range items {
		if free[u] {
			open := slices.DeleteFunc(slices.Clone(shares), func(s *share) bool { return len(s.items) == s.quota })
			slices.MinFunc(open, func(a, b *share) int {
				return cmp.Or(a.byConnector[u.Connector]-b.byConnector[u.Connector], len(a.items)-len(b.items))
			}).add(u)
		}
	}
	placed := make([][]state.WorkItem, len(shares))
	for i, s := range shares {
		placed[i] = s.items
	}
	return placed
}
