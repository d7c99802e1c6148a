// Package cluster makes workers with one group.id a cluster. Kafka's group coordinator
// decides who is in it and who leads; the leader divides the work.
//
// Two workers may run one task for a moment. That is harmless: the connector's own
// consumer group gives each partition to one of them.
package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"log/slog"
	"sync"
	"time"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/kafka/membership"
	"vecsink/internal/wake"
	"vecsink/internal/worker/state"
)

// The type is Java Connect's and the protocol is not, so the coordinator keeps the two
// kinds of worker out of each other's group.
const (
	protocolType = "connect"
	protocolName = "vecsink-1"
)

// Config describes one worker's membership.
type Config struct {
	Kafka                         kafkaclient.Options
	Group, WorkerID               string
	Session, Heartbeat, Rebalance time.Duration
	Log                           *slog.Logger

	// Work returns all work items, in a fixed order, and the config topic's offset at which they were read.
	Work func() ([]state.WorkItem, int64)
	// Sync brings Work up to date.
	Sync func(context.Context) error
	// Assign is told this worker's share after each rebalance, and nil when it may have
	// lost its place in the group. It must not block.
	Assign func(*Assignment)
}

// An Assignment is one worker's share.
type Assignment struct {
	WorkItems []state.WorkItem `json:"units"`
	Leader    bool             `json:"leader"`
	// ConfigOffset and Digest identify the set of work items that the leader divided.
	ConfigOffset int64  `json:"config_offset"`
	Digest       uint64 `json:"digest"`
}

// A subscription is what a worker tells the leader.
type subscription struct {
	WorkerID string           `json:"worker_id"`
	Running  []state.WorkItem `json:"running"`
	// ConfigOffset changes with each config record. The coordinator starts a rebalance for a
	// follower's join only if its metadata has changed.
	ConfigOffset int64 `json:"config_offset"`
}

// A Member is a worker in its group.
type Member struct {
	Config
	group *membership.Client
	wake  chan struct{}

	mu         sync.Mutex
	id         string
	generation int32
	assignment *Assignment // nil while not in the group
	outdated   bool        // whether the group has begun a rebalance since
	lease      *time.Timer
}

// Open checks that no other kind of worker is in the group. The caller must call Run or Close.
func Open(ctx context.Context, config Config) (*Member, error) {
	group, err := membership.Open(membership.Config{
		Kafka: config.Kafka, ClientID: "vecsink-" + config.WorkerID, Group: config.Group,
		ProtocolType: protocolType, Protocol: protocolName, SessionTimeout: config.Session, RebalanceTimeout: config.Rebalance,
	})
	if err != nil {
		return nil, err
	}
	m := &Member{Config: config, group: group, wake: make(chan struct{}, 1)}
	err = group.CheckProtocol(ctx)
	if errors.Is(err, membership.ErrOtherProtocol) {
		err = m.foreignError()
	}
	if err != nil {
		group.Close()
		return nil, err
	}
	return m, nil
}

// Close releases the member's connections.
func (m *Member) Close() { m.group.Close() }

// WorkChanged makes the member rejoin its group if the set of work items has changed since the last rebalance.
func (m *Member) WorkChanged() { wake.Signal(m.wake) }

// Run keeps the worker in the group until ctx ends, and then leaves it.
func (m *Member) Run(ctx context.Context) error {
	var heartbeats sync.WaitGroup
	defer m.leave()
	defer heartbeats.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	heartbeats.Go(func() { m.sendHeartbeats(ctx) })

	var lastWarning time.Time
	for ctx.Err() == nil {
		if !m.mustJoin() {
			select {
			case <-m.wake:
			case <-ctx.Done():
			}
			continue
		}
		err := m.rebalance(ctx)
		switch {
		case err == nil || ctx.Err() != nil || errors.Is(err, membership.ErrRebalancing) || errors.Is(err, membership.ErrIDRequired):
		case errors.Is(err, membership.ErrOtherProtocol):
			return m.foreignError()
		case kafkaclient.IsFatal(err):
			return fmt.Errorf("joining the group %s: %w", m.Group, err)
		default:
			if time.Since(lastWarning) > 10*time.Second {
				lastWarning = time.Now()
				m.Log.Warn("cannot join the workers' group; retrying", "cause", err)
			}
			wake.Sleep(ctx, 200*time.Millisecond)
		}
	}
	return nil
}

func (m *Member) mustJoin() bool {
	items, offset := m.Work()
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.assignment == nil || m.outdated || offset > m.assignment.ConfigOffset && digest(items) != m.assignment.Digest
}

func digest(items []state.WorkItem) uint64 {
	h := fnv.New64a()
	_ = json.NewEncoder(h).Encode(items) // a hash takes every write
	return h.Sum64()
}

func (m *Member) foreignError() error {
	return connector.Fatal.Mark(fmt.Errorf("the group %q has members that are not vecsink workers, probably Java Connect's; "+
		"stop them all and wait for their sessions to end, or give this cluster its own group.id and storage topics", m.Group))
}
