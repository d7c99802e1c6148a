package worker

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"vecsink/internal/wake"
	"vecsink/internal/worker/baseline"
	"vecsink/internal/worker/state"
)

// clusterState is this worker's copy of what the cluster shares through Kafka. All parts of the worker read it.
type clusterState struct {
	// loaded is closed once the topics have been read. The next four fields do not change after that.
	loaded    chan struct{}
	clusterID string
	configs   *state.Configs
	statuses  *state.Statuses
	baselines *baseline.Catalog

	// workChanged wakes the scheduler, and statusChanged the status publisher.
	workChanged, statusChanged chan struct{}
}

func newClusterState() *clusterState {
	return &clusterState{loaded: make(chan struct{}), workChanged: make(chan struct{}, 1), statusChanged: make(chan struct{}, 1)}
}

func (s *clusterState) signalWorkChange() { wake.Signal(s.workChanged) }

func (s *clusterState) signalStatusChange() { wake.Signal(s.statusChanged) }

// open returns once both topics have been read to their end. The caller must call close even if it fails.
func (s *clusterState) open(ctx context.Context, config *Config, log *slog.Logger, commands state.Commands) error {
	opening, ctx := errgroup.WithContext(ctx)
	opening.Go(func() (err error) {
		s.configs, err = state.OpenConfigs(ctx, state.Location{Kafka: config.kafka, Topic: config.configTopic(), Log: log, Changed: s.signalWorkChange}, commands)
		if err == nil {
			s.clusterID, err = s.configs.ClusterID(ctx)
		}
		return err
	})
	opening.Go(func() (err error) {
		s.statuses, err = state.OpenStatuses(ctx, state.Location{Kafka: config.kafka, Topic: config.statusTopic(), Log: log, Changed: s.signalStatusChange})
		s.baselines = baseline.NewCatalog(s.statuses)
		return err
	})
	return opening.Wait()
}

func (s *clusterState) close() {
	if s.configs != nil {
		s.configs.Close()
	}
	if s.statuses != nil {
		s.statuses.Close()
	}
	select {
	case <-s.loaded: // requests may still be using them, and now get errors
	default:
		s.configs, s.statuses = nil, nil
	}
}

// catchUp waits briefly for the stores to have other workers' latest writes. If Kafka is down it
// gives up, so that a request is answered from what was last known.
func catchUp(ctx context.Context, stores ...interface{ Sync(context.Context) error }) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for _, store := range stores {
		if store.Sync(ctx) != nil {
			return
		}
	}
}
