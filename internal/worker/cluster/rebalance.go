package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"vecsink/internal/kafka/membership"
	"vecsink/internal/worker/state"
)

// rebalance joins the group, and passes the new assignment to Assign.
func (m *Member) rebalance(ctx context.Context) error {
	own := subscription{WorkerID: m.WorkerID}
	_, own.ConfigOffset = m.Work()
	m.mu.Lock()
	memberID := m.id
	if m.assignment != nil {
		own.Running = m.assignment.WorkItems
	}
	m.outdated = true
	m.mu.Unlock()
	metadata, _ := json.Marshal(own) // plain data always encodes

	generation, err := m.group.Join(ctx, memberID, metadata)
	if err == nil || errors.Is(err, membership.ErrIDRequired) {
		m.mu.Lock()
		m.id = generation.MemberID
		m.mu.Unlock()
	}
	if err == nil {
		err = m.fetchAssignment(ctx, generation)
	}
	if errors.Is(err, membership.ErrUnknownMember) {
		m.onRemoved(memberID)
	}
	return err
}

func (m *Member) fetchAssignment(ctx context.Context, generation membership.Generation) (err error) {
	var all map[string][]byte
	if generation.Leader {
		all, err = m.assignAll(ctx, generation)
		if err != nil {
			return err
		}
	}
	sent := time.Now()
	raw, err := m.group.Sync(ctx, generation, all)
	if err != nil {
		return err
	}
	assignment := new(Assignment)
	if err := json.Unmarshal(raw, assignment); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.generation, m.assignment, m.outdated = generation.ID, assignment, false
	m.renewLease(sent)
	m.Assign(assignment)
	return nil
}

// assignAll runs on the leader. It returns every member's encoded assignment, by member ID.
func (m *Member) assignAll(ctx context.Context, generation membership.Generation) (map[string][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, m.Session)
	defer cancel()
	if err := m.Sync(ctx); err != nil {
		return nil, err
	}
	memberIDs := slices.Sorted(maps.Keys(generation.Members))
	running := make([][]state.WorkItem, len(memberIDs))
	for i, id := range memberIDs {
		var s subscription
		_ = json.Unmarshal(generation.Members[id], &s) // a member with unreadable metadata counts as running nothing
		running[i] = s.Running
	}
	items, offset := m.Work()
	sum := digest(items)
	assignments := map[string][]byte{}
	for i, share := range Place(items, running) {
		id := memberIDs[i]
		assignments[id], _ = json.Marshal(Assignment{WorkItems: share, Leader: id == generation.MemberID, ConfigOffset: offset, Digest: sum})
	}
	return assignments, nil
}

// leave tells the coordinator that the worker is gone, so that the others take its tasks at once.
func (m *Member) leave() {
	m.mu.Lock()
	memberID := m.id
	if m.lease != nil {
		m.lease.Stop()
	}
	m.mu.Unlock()
	if memberID == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = m.group.Leave(ctx, memberID) // if this fails, the session times out instead
}
