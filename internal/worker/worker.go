// Package worker runs this process's share of a cluster's connectors, and answers requests about all of them.
//
// A [Worker] only wires the parts together and runs them. Each exported part has one job, and
// callers such as the REST API take just those that they use:
//
//   - [Compiler] validates configs, and needs no Kafka.
//   - [Connectors] reads connectors and their statuses, and [Admin] changes them.
//   - [Offsets] and [ActiveTopics] manage what a connector has read.
//   - [Monitor] measures rates and lag, and [Health] says whether the worker is up.
//   - [Sessions] opens a connector's plugins outside its tasks, for verify, try and search.
//
// Inside, the scheduler decides which tasks run here, the runner starts and stops them, the
// executor runs each one, and the statusPublisher keeps the status topic up to date.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/logging"
	"vecsink/internal/wake"
	"vecsink/internal/worker/state"
)

// A Worker is one member of a cluster. Compiler and Health work at any time. The other parts may be
// used only once [Health.AwaitState] has returned nil, unless a method says otherwise.
type Worker struct {
	Compiler     Compiler
	Loggers      *logging.Loggers
	Health       *Health
	Connectors   *Connectors
	Admin        *Admin
	Offsets      *Offsets
	ActiveTopics *ActiveTopics
	Monitor      *Monitor
	Sessions     *Sessions

	log       *slog.Logger
	state     *clusterState
	scheduler *scheduler
	publisher *statusPublisher
}

// New returns a worker that others know by id, its advertised host:port. It does no I/O.
func New(id string, compiler Compiler, loggers *logging.Loggers) *Worker {
	log := loggers.Named("vecsink.worker", compiler.Config.Redact)
	shared := newClusterState()
	baselines := &baselineChecker{compiler: compiler, state: shared}
	topics := &ActiveTopics{config: compiler.Config, state: shared}
	meters, newest := &meterRegistry{state: shared}, &newestTables{}
	executor := &executor{
		compiler: compiler, state: shared, baselines: baselines, topics: topics,
		meters: meters, newest: newest, loggers: loggers, log: log,
	}
	scheduler := &scheduler{
		id: id, compiler: compiler, state: shared, newest: newest, log: log,
		runner: newRunner(executor.run, shared.signalStatusChange), joined: make(chan struct{}),
	}
	connectors := &Connectors{compiler: compiler, state: shared, scheduler: scheduler}
	admin := &Admin{
		compiler: compiler, state: shared, connectors: connectors, scheduler: scheduler,
		baselines: baselines, secretGuesses: newGuessLimiter(),
	}
	return &Worker{
		Compiler:     compiler,
		Loggers:      loggers,
		Health:       &Health{state: shared, scheduler: scheduler},
		Connectors:   connectors,
		Admin:        admin,
		Offsets:      &Offsets{compiler: compiler, state: shared, connectors: connectors, baselines: baselines},
		ActiveTopics: topics,
		Monitor:      &Monitor{id: id, compiler: compiler, state: shared, connectors: connectors, runner: scheduler.runner, meters: meters, log: log},
		Sessions:     &Sessions{Compiler: compiler, state: shared, connectors: connectors, admin: admin, baselines: baselines, loggers: loggers},

		log:       log,
		state:     shared,
		scheduler: scheduler,
		publisher: &statusPublisher{compiler: compiler, state: shared, scheduler: scheduler, topics: topics, log: log},
	}
}

// Run works until ctx ends. Then its tasks finish their writes and commit, and it leaves the cluster.
func (w *Worker) Run(ctx context.Context) error {
	for _, warning := range w.Compiler.Config.Warnings {
		w.log.Warn(warning)
	}
	if err := w.connect(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	defer w.disconnect()
	close(w.state.loaded)

	// The membership outlasts ctx, so that no other worker takes a task that is still writing.
	membership, leave := context.WithCancel(context.WithoutCancel(ctx))
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return w.scheduler.member.Run(membership) })
	parts.Go(func() error {
		defer leave()
		var background sync.WaitGroup
		background.Go(func() { w.publisher.run(ctx) })
		background.Go(func() { w.Monitor.run(ctx) })
		background.Go(func() { w.state.configs.Restate(ctx) })
		w.scheduler.run(ctx)
		stopped := w.scheduler.runner.stop()
		background.Wait()
		w.publisher.publishStopped(stopped)
		return nil
	})
	return parts.Wait()
}

// connect retries until Kafka answers, ctx ends or the error is fatal.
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
			return errors.New(w.Compiler.Config.Redact(err.Error()))
		}
		w.log.Warn("cannot read the worker's state yet, and retrying; if this lasts, check bootstrap.servers", "cause", err)
		wake.Sleep(ctx, time.Second)
	}
}

func (w *Worker) tryConnect(ctx context.Context) error {
	if err := w.scheduler.connect(ctx); err != nil {
		return err
	}
	return w.state.open(ctx, w.Compiler.Config, w.log, state.Commands{
		Restart:  w.scheduler.runner.restart,
		LogLevel: func(logger, level string) { w.Loggers.Set(logger, level) },
	})
}

func (w *Worker) disconnect() {
	w.scheduler.disconnect()
	w.state.close()
}
