package wholerow

import (
	"context"
	"encoding/json"
	"maps"

	"vecsink/internal/pipeline/rowstore"
)

// A truncateStatus is a table's last truncate, and how far the tasks have come with it.
type truncateStatus struct {
	truncate
	// results has each partition's last sweep for the table, which may have been for an earlier truncate.
	results map[int32]sweepResult
}

// truncateStatuses has one status for each table that was ever truncated. It is never changed once it is shared.
type truncateStatuses map[tableID]*truncateStatus

// A sweepResult says what a partition's task has done about a truncate. It is stored as JSON.
type sweepResult struct {
	Truncate  truncate `json:"truncate"`
	Partition int32    `json:"partition"`
	// Clear is the offset below which the partition has no row of the table any more.
	// LastRecord is the offset of the last record below that, or -1.
	Clear      int64 `json:"clear"`
	LastRecord int64 `json:"last_record"`
	// Sweeps counts the partition's sweeps for this truncate. There is another whenever the records below Clear are read again.
	Sweeps int `json:"sweeps"`
	// ReplayedAfter is the sum of all partitions' Sweeps when this one last wrote its later records again.
	ReplayedAfter int `json:"replayed_after"`
}

// add keeps the truncate if it is its table's last so far.
func (all truncateStatuses) add(tr *truncate) {
	if known := all[tr.tableID]; known == nil || tr.replaces(&known.truncate) {
		all[tr.tableID] = &truncateStatus{*tr, map[int32]sweepResult{}}
	}
}

// removes reports whether a truncate has removed the change's row.
func (all truncateStatuses) removes(c *change, topicID string) (bool, error) {
	if len(all) == 0 || !c.isEvent() || c.fields == nil {
		return false, nil
	}
	status := all[tableOf(c, topicID)]
	if status == nil {
		return false, nil
	}
	return status.removes(c)
}

func (all truncateStatuses) equal(other truncateStatuses) bool {
	return maps.EqualFunc(all, other, func(a, b *truncateStatus) bool {
		return a.truncate == b.truncate && maps.Equal(a.results, b.results)
	})
}

// totalSweeps returns the sum of all partitions' sweeps for the truncate, or 0 if some partition has had none.
func (s *truncateStatus) totalSweeps() (total int) {
	for partition := range s.Partitions {
		result := s.results[partition]
		if result.Truncate != s.truncate {
			return 0
		}
		total += result.Sweeps
	}
	return total
}

// needsReplay reports whether all partitions are swept, and one of those sweeps came after the result's last replay.
func (s *truncateStatus) needsReplay(result sweepResult) bool {
	return s.Partitions > 1 && s.totalSweeps() > result.ReplayedAfter
}

func (s *truncateStatus) isFinished() bool {
	for partition := range s.Partitions {
		if s.needsReplay(s.results[partition]) {
			return false
		}
	}
	return s.totalSweeps() > 0
}

// readTruncates returns the truncates in the state.
func readTruncates(ctx context.Context, state *State) (truncateStatuses, error) {
	all := truncateStatuses{}
	if err := scanJSON(ctx, state, truncatePrefix, all.add); err != nil {
		return nil, err
	}
	err := scanJSON(ctx, state, sweptPrefix, func(result *sweepResult) {
		if status := all[result.Truncate.tableID]; status != nil {
			status.results[result.Partition] = *result
		}
	})
	return all, err
}

func scanJSON[T any](ctx context.Context, state *State, prefix string, visit func(*T)) error {
	return state.scan(ctx, prefix, func(page []rowstore.Entry) error {
		for _, e := range page {
			value := new(T)
			if err := json.Unmarshal(e.Value, value); err != nil {
				return rowstore.Damaged(e.Key, err)
			}
			visit(value)
		}
		return nil
	})
}
