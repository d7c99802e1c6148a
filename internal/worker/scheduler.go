package worker

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"vecsink/internal/version"
	"vecsink/internal/worker/cluster"
	"vecsink/internal/worker/state"
)

// A scheduler keeps the worker in its group, and makes the runner run the work items that are assigned to it.
type scheduler struct {
	id       string
	compiler Compiler
	state    *clusterState
	runner   *runner
	newest   *newestTables
	log      *slog.Logger

	member     *cluster.Member                    // nil while not connected
	assignment atomic.Pointer[cluster.Assignment] // nil while not in the group
	joined     chan struct{}                      // closed at the first assignment
	firstJoin  sync.Once

	// reconciling keeps an older view of the configs from reaching the runner after a newer one.
	reconciling sync.Mutex
}

func (s *scheduler) connect(ctx context.Context) (err error) {
	c := s.compiler.Config
	session := c.own.Duration(sessionKey)
	s.member, err = cluster.Open(ctx, cluster.Config{
		Kafka: c.kafka, Group: c.own.String(groupKey), WorkerID: s.id, Log: s.log,
		Session: session, Heartbeat: min(c.own.Duration(heartbeatKey), session/3), Rebalance: c.own.Duration(rebalanceKey),
		Work:   s.work,
		Sync:   func(ctx context.Context) error { return s.state.configs.Sync(ctx) },
		Assign: s.assign,
	})
	return err
}

func (s *scheduler) disconnect() {
	if s.member != nil {
		s.member.Close()
		s.member = nil
	}
}

// work implements [cluster.Config.Work].
func (s *scheduler) work() ([]state.WorkItem, int64) {
	connectors, offset := s.state.configs.All()
	var items []state.WorkItem
	for _, name := range slices.Sorted(maps.Keys(connectors)) {
		items = append(items, s.compiler.workItems(connectors[name])...)
	}
	return items, offset
}

// assign implements [cluster.Config.Assign].
func (s *scheduler) assign(assignment *cluster.Assignment) {
	previous := s.assignment.Swap(assignment)
	if previous == nil && assignment != nil {
		s.log.Info("joined the cluster", "group", s.compiler.Config.own.String(groupKey), "worker", s.id)
	}
	s.firstJoin.Do(func() { close(s.joined) })
	if assignment == nil {
		s.runner.abandon()
	}
	s.state.signalWorkChange()
}

// run follows changes of the configs and the assignment until ctx ends.
func (s *scheduler) run(ctx context.Context) {
	for {
		select {
		case <-s.state.workChanged:
			s.reconcile()
			s.member.WorkChanged()
			s.state.signalStatusChange()
		case <-ctx.Done():
			return
		}
	}
}

// reconcile makes the runner run what is both assigned to this worker and asked for.
func (s *scheduler) reconcile() {
	s.reconciling.Lock()
	defer s.reconciling.Unlock()
	wanted := map[state.WorkItem]state.Connector{}
	if assignment := s.assignment.Load(); assignment != nil {
		for _, item := range assignment.WorkItems {
			if c, exists := s.state.configs.Get(item.Connector); exists && slices.Contains(s.compiler.workItems(c), item) {
				wanted[item] = c
			}
		}
	}
	s.newest.prune(s.state.configs)
	s.runner.apply(wanted)
}

// status returns the status of any work item in the cluster.
func (s *scheduler) status(item state.WorkItem) state.Status {
	if status, own := s.runner.status(item); own {
		return s.signed(status)
	}
	// A status under this worker's ID is from an earlier run. And a worker that is out of its group
	// cannot know whether the others' statuses are current.
	status, published := s.state.statuses.Get(item)
	if !published || status.WorkerID == s.id || s.assignment.Load() == nil {
		return s.signed(state.Status{State: state.Unassigned})
	}
	return status
}

var ownVersion = version.Version()

// signed returns the status with this worker's ID and version.
func (s *scheduler) signed(status state.Status) state.Status {
	status.WorkerID, status.Version = s.id, ownVersion
	return status
}
