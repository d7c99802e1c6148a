package cluster

import (
	"cmp"
	"slices"

	"vecsink/internal/worker/state"
)

// Place divides the units among workers, given what each runs now. No worker gets two
// tasks more than another, a unit moves only when that balance requires it, and one
// connector's tasks spread out where there is a choice.
func Place(units []state.Unit, running [][]state.Unit) [][]state.Unit {
	placed := make([][]state.Unit, len(running))
	// A connector itself only reports its status, so it does not count as load.
	for _, tasks := range []bool{true, false} {
		group := slices.DeleteFunc(slices.Clone(units), func(u state.Unit) bool { return (u.Task != state.NoTask) != tasks })
		for i, share := range placeEvenly(group, running) {
			placed[i] = append(placed[i], share...)
		}
	}
	return placed
}

// A share is one worker's units.
type share struct {
	units       []state.Unit
	byConnector map[string]int
	quota       int
}

func (s *share) add(u state.Unit) {
	s.units = append(s.units, u)
	s.byConnector[u.Connector]++
}

// removeOne takes away a unit of the connector that has the most units in this share.
func (s *share) removeOne() state.Unit {
	at := 0
	for i, u := range s.units {
		if s.byConnector[u.Connector] >= s.byConnector[s.units[at].Connector] {
			at = i
		}
	}
	u := s.units[at]
	s.units = slices.Delete(s.units, at, at+1)
	s.byConnector[u.Connector]--
	return u
}

func placeEvenly(units []state.Unit, running [][]state.Unit) [][]state.Unit {
	free := make(map[state.Unit]bool, len(units))
	for _, u := range units {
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
	// The fullest workers get the remainder of the division, so that as few units as possible move.
	fullestFirst := slices.SortedStableFunc(slices.Values(shares), func(a, b *share) int { return len(b.units) - len(a.units) })
	for rank, s := range fullestFirst {
		s.quota = len(units) / len(shares)
		if rank < len(units)%len(shares) {
			s.quota++
		}
		for len(s.units) > s.quota {
			free[s.removeOne()] = true
		}
	}
	for _, u := range units {
		if free[u] {
			open := slices.DeleteFunc(slices.Clone(shares), func(s *share) bool { return len(s.units) == s.quota })
			slices.MinFunc(open, func(a, b *share) int {
				return cmp.Or(a.byConnector[u.Connector]-b.byConnector[u.Connector], len(a.units)-len(b.units))
			}).add(u)
		}
	}
	placed := make([][]state.Unit, len(shares))
	for i, s := range shares {
		placed[i] = s.units
	}
	return placed
}
