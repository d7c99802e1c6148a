// Package worker keeps the connectors that the config topic asks for running, on this
// worker's share of a cluster, and answers questions about all of them.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/logging"
	"vecsink/internal/source"
	"vecsink/internal/wake"
	"vecsink/internal/worker/baseline"
	"vecsink/internal/worker/cluster"
	"vecsink/internal/worker/state"
)

// A Worker is one member of a cluster. Its methods other than Run and Ready may be
// called only once Ready has returned nil.
type Worker struct {
	Compiler
	Loggers *logging.Loggers

	id        string
	log       *slog.Logger
	clusterID string
	configs   *state.Configs
	statuses  *state.Statuses
	baselines *baseline.Catalog
	member    *cluster.Member
	runner    *runner
	counts    counts
	newest    newestTables
	sightings sync.Map // a set of sighting

	loaded, joined chan struct{} // closed when the state is read, and at the first assignment
	firstJoin      sync.Once
	assignment     atomic.Pointer[cluster.Assignment] // nil while not in the group

	// Wake-ups, each of capacity 1.
	workChanged, statusChanged chan struct{}

	reconciling sync.Mutex
}

// New returns a worker known to others by id, its advertised host:port.
func New(id string, config *Config, plugins connector.Plugins, sources []source.Plugin, loggers *logging.Loggers) *Worker {
	w := &Worker{
		Compiler: Compiler{config, plugins, sources}, Loggers: loggers,
		id: id, log: loggers.Named("vecsink.worker", config.Redact),
		loaded: make(chan struct{}), joined: make(chan struct{}),
		workChanged: make(chan struct{}, 1), statusChanged: make(chan struct{}, 1),
	}
	w.runner = newRunner(w.runUnit, func() { wake.Signal(w.statusChanged) })
	return w
}

// Run works until ctx ends. Then its tasks finish their writes and commit, and it leaves the cluster.
func (w *Worker) Run(ctx context.Context) error {
	for _, warning := range w.Config.Warnings {
		w.log.Warn(warning)
	}
	if err := w.connect(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	defer w.disconnect()
	w.baselines = baseline.NewCatalog(w.statuses)
	close(w.loaded)

	// The membership outlasts ctx, so that no other worker takes a task that is still writing.
	membership, leave := context.WithCancel(context.WithoutCancel(ctx))
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return w.member.Run(membership) })
	parts.Go(func() error {
		defer leave()
		var publisher sync.WaitGroup
		publisher.Go(func() { w.publishStatuses(ctx) })
		publisher.Go(func() { w.measure(ctx) })
		publisher.Go(func() { w.configs.Restate(ctx) })
		w.followChanges(ctx)
		stopped := w.runner.stop()
		publisher.Wait()
		w.publishStopped(stopped)
		return nil
	})
	return parts.Wait()
}

// connect waits for Kafka for as long as it takes.
func (w *Worker) connect(ctx context.Context) error {
	for {
		err := w.tryConnect(ctx)
		if err == nil && ctx.Err() == nil {
			return nil
		}
		w.disconnect()
		switch {
		case ctx.Err() != nil:
			return nil
		case kafkaclient.IsFatal(err):
			return errors.New(w.Config.Redact(err.Error()))
		}
		w.log.Warn("cannot read the worker's state yet, and retrying; if this lasts, check bootstrap.servers", "cause", err)
		kafkaclient.Sleep(ctx, time.Second)
	}
}

func (w *Worker) tryConnect(ctx context.Context) (err error) {
	c := w.Config
	w.member, err = cluster.Open(ctx, cluster.Config{
		Kafka: c.kafka, Group: c.own.String(groupKey), WorkerID: w.id, Log: w.log,
		Session: c.own.Duration(sessionKey), Heartbeat: min(c.own.Duration(heartbeatKey), c.own.Duration(sessionKey)/3), Rebalance: c.own.Duration(rebalanceKey),
		Work:   w.work,
		Sync:   func(ctx context.Context) error { return w.configs.Sync(ctx) },
		Assign: w.assign,
	})
	if err != nil {
		return err
	}
	at := func(topic kafkaclient.Topic, changed chan struct{}) state.Location {
		return state.Location{Kafka: c.kafka, Topic: topic, Log: w.log, Changed: func() { wake.Signal(changed) }}
	}
	opening, ctx := errgroup.WithContext(ctx)
	opening.Go(func() (err error) {
		w.configs, err = state.OpenConfigs(ctx, at(c.configTopic(), w.workChanged), state.Commands{
			Restart:  w.runner.restart,
			LogLevel: func(logger, level string) { w.Loggers.Set(logger, level) },
		})
		if err == nil {
			w.clusterID, err = w.configs.ClusterID(ctx)
		}
		return err
	})
	opening.Go(func() (err error) {
		w.statuses, err = state.OpenStatuses(ctx, at(c.statusTopic(), w.statusChanged))
		return err
	})
	return opening.Wait()
}

func (w *Worker) disconnect() {
	if w.member != nil {
		w.member.Close()
	}
	if w.configs != nil {
		w.configs.Close()
	}
	if w.statuses != nil {
		w.statuses.Close()
	}
	select {
	case <-w.loaded: // requests may still be using them, and now get errors
	default:
		w.member, w.configs, w.statuses = nil, nil, nil
	}
}

// ErrStarting says that the worker cannot answer yet.
var ErrStarting = errors.New("the worker is still starting; its log says what it is waiting for")

// Ready waits until the worker has read its state.
func (w *Worker) Ready(ctx context.Context) error { return waitFor(ctx, w.loaded) }

// Health waits until the worker has joined its cluster, and reports whether it is still in it.
func (w *Worker) Health(ctx context.Context) error {
	if err := waitFor(ctx, w.joined); err != nil {
		return err
	}
	if w.assignment.Load() == nil {
		return errors.New("the worker has lost contact with its group in Kafka, and runs no tasks until it is back")
	}
	return nil
}

func waitFor(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return ErrStarting
	}
}

// ClusterID returns the Kafka cluster's ID.
func (w *Worker) ClusterID() string { return w.clusterID }
