package worker

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"time"

	"vecsink/internal/delivery"
	"vecsink/internal/kafka/deadletters"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/logging"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/internal/wake"
	"vecsink/internal/worker/baseline"
	"vecsink/internal/worker/state"
)

// stallDelay is how long a task must have been retrying before its status shows it.
const stallDelay = 2 * time.Second

// An executor runs the instances that the runner starts: it compiles the config, connects the source,
// the baseline and the dead letter topic, and reports the status.
type executor struct {
	compiler  Compiler
	state     *clusterState
	baselines *baselineChecker
	topics    *ActiveTopics
	meters    *meterRegistry
	newest    *newestTables
	loggers   *logging.Loggers
	log       *slog.Logger
}

// run runs one instance. If it fails, it starts again once a value from a config provider has
// changed, as after a secret was rotated.
func (e *executor) run(ctx context.Context, i *instance) {
	const pollInterval = 5 * time.Second
	for {
		used := e.compiler.resolve(i.connector.Config).Values
		if !e.runOnce(ctx, i) {
			return
		}
		for changed := false; !changed; {
			if !wake.Sleep(ctx, pollInterval) {
				return
			}
			changed = !maps.Equal(used, e.compiler.resolve(i.connector.Config).Values)
		}
		e.log.Info("a value from a config provider has changed; starting again", "id", i.item.String())
	}
}

// runOnce returns when the work item has ended. A connector itself, and a paused task, only report a status.
func (e *executor) runOnce(ctx context.Context, i *instance) (failed bool) {
	c := i.connector
	if i.item.Task == state.NoTask && c.Target != state.Started {
		defer e.baselines.adoptIdle(ctx, c)
	}
	if c.Target == state.Stopped {
		i.report(state.StateStopped, "")
		return false
	}
	if !e.compiler.runs(c.Config) {
		i.report(state.Failed, fmt.Sprintf("vecsink has no connector class %q, and runs only its own sinks. "+
			"The connector's config and offsets are kept as they are.", c.Config[pipeline.ClassKey]))
		return false
	}
	compiled := e.compiler.compile(c.Config)
	log := e.loggers.Named("vecsink.task", compiled.redactor.Redact).With("connector", c.Name)
	if i.item.Task == state.NoTask {
		for _, warning := range compiled.Warnings {
			log.Warn(warning)
		}
	} else {
		log = log.With("task", i.item.Task)
	}
	err := compiled.Err()
	switch {
	case err != nil:
	case c.Target == state.Paused:
		i.report(state.StatePaused, "")
	case i.item.Task == state.NoTask:
		i.report(state.Running, "")
	default:
		i.report(state.Running, "")
		err = e.runTask(ctx, i, compiled, log)
	}
	if err != nil {
		if pipeline.IsBadRecord(err) {
			err = fmt.Errorf("%w\nNothing from this record on is committed. Fix the config or the collection and restart the task, "+
				"or set errors.tolerance=all with errors.deadletterqueue.topic.name to go on past bad records", err)
		}
		log.Error("failed", "error", err)
		i.report(state.Failed, trace(compiled.redactor.Redact(err.Error())))
	}
	return err != nil
}

// trace cuts an error short, so that a status stays small whatever the error quotes.
func trace(text string) string {
	const maxTraceBytes = 16 << 10
	return strings.ToValidUTF8(text[:min(len(text), maxTraceBytes)], "\ufffd")
}

// runTask returns nil once ctx has ended, or the error that the task failed with.
func (e *executor) runTask(ctx context.Context, i *instance, c compiled, log *slog.Logger) error {
	stalls := &delivery.Stalls{Log: log, ReportAfter: stallDelay, OnChange: func(cause error) {
		if cause == nil {
			i.reportStall("")
		} else {
			i.reportStall(trace("retrying: " + c.redactor.Redact(cause.Error())))
		}
	}}
	var guard *baseline.Guard
	err := retry(ctx, func(cause error) { stalls.Set(i, cause) }, func() (err error) {
		guard, err = e.baselines.guard(ctx, c, log)
		return err
	})
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	meters := e.meters.of(i.item.Connector)
	host := c.complete(e.state.clusterID, log)
	host.Meters = &meters.Meters
	env := delivery.Env{
		ID: i.item.Task, Log: log, Counts: &meters.Counts, Newest: e.newest.of(c.plan),
		Stalls: stalls, OnUnfindable: e.state.baselines.Of(i.item.Connector).NoteUnfindable, Redact: c.redactor.Redact,
	}
	env.Source = e.newConsumer(i.item, c, guard, stalls)
	disconnectRows := c.connectRows(i.item.String())
	defer disconnectRows()
	if c.plan.DeadLetterTopic != "" {
		producer, err := c.openDeadLetters(i.item)
		if err != nil {
			return err
		}
		defer producer.Client.Close()
		defer producer.Admin.Close()
		env.DeadLetters = baseline.DeadLetters{DeadLetters: producer, Guard: guard}
	}
	err = delivery.Run(ctx, c.plan, env)
	if pipeline.IsBadRecord(err) {
		// If this is not recorded, fixing the config only needs a code in accept.changes.
		_ = retry(ctx, func(error) {}, func() error { return guard.NoteFailure(ctx) })
	}
	return err
}

// newConsumer returns a task's consumer, which keeps the baseline and the active topics up to date.
func (e *executor) newConsumer(item state.WorkItem, c compiled, guard *baseline.Guard, stalls *delivery.Stalls) source.Consumer {
	store := e.state.baselines.Of(item.Connector)
	task := source.Task{
		ClientID: "connector-consumer-" + item.String(), Log: stalls.Log, Stall: stalls.Set,
		Checkpoints: store, OnMisplacedKey: store.NoteMisplacedKey,
	}
	if c.plan.PassesLostRecords() {
		lost := c.plan.Host.Meters.Counter(delivery.LostCounter)
		task.OnGap = func(offsets int64) { lost.Add(offsets) }
	}
	watcher := baseline.Watcher{Consumer: c.source.Consumer(task), Guard: guard, Reads: c.reads, Leads: item.Task == 0}
	return e.topics.track(item, watcher)
}

// openDeadLetters returns a task's producer of dead letters. The caller must close both its clients.
func (c compiled) openDeadLetters(item state.WorkItem) (*deadletters.Producer, error) {
	client, err := kafkaclient.Open(c.producer, "connector-dlq-producer-"+item.String(), nil)
	if err != nil {
		return nil, err
	}
	admin, err := kafkaclient.Open(c.topicAdmin, "connector-dlq-adminclient-"+item.String(), nil)
	if err != nil {
		client.Close()
		return nil, err
	}
	topic := kafkaclient.Topic{Name: c.plan.DeadLetterTopic, Partitions: 1, Replicas: c.plan.DeadLetterReplicas}
	return &deadletters.Producer{Client: client, Admin: admin, Topic: topic}, nil
}
