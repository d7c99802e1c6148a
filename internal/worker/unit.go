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
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/internal/worker/baseline"
	"vecsink/internal/worker/state"
)

// momentary is how long trouble may last and stay out of a task's status.
const momentary = 2 * time.Second

// runUnit runs one instance. If it fails, it starts again once a value from a config provider has
// changed, as after a secret was rotated.
func (w *Worker) runUnit(ctx context.Context, i *instance) {
	const lookEvery = 5 * time.Second
	for {
		used := w.resolve(i.connector.Config).Values
		if !w.startUnit(ctx, i) {
			return
		}
		for changed := false; !changed; changed = !maps.Equal(used, w.resolve(i.connector.Config).Values) {
			if !kafkaclient.Sleep(ctx, lookEvery) {
				return
			}
		}
		w.log.Info("a value from a config provider has changed; starting again", "unit", i.unit.String())
	}
}

// startUnit returns when the unit has ended. A connector itself, and a paused task, only report a status.
func (w *Worker) startUnit(ctx context.Context, i *instance) (failed bool) {
	c := i.connector
	if i.unit.Task == state.NoTask && c.Target != state.Started {
		defer w.adoptIdle(ctx, c)
	}
	if c.Target == state.Stopped {
		i.report(state.StateStopped, "")
		return false
	}
	if !w.runs(c.Config) {
		i.report(state.Failed, fmt.Sprintf("vecsink has no connector class %q, and runs only its own sinks. "+
			"The connector's config and offsets are kept as they are.", c.Config[pipeline.ClassKey]))
		return false
	}
	compiled := w.compile(c.Config)
	log := w.Loggers.Named("vecsink.task", compiled.redactor.Redact).With("connector", c.Name)
	if i.unit.Task == state.NoTask {
		for _, warning := range compiled.Warnings {
			log.Warn(warning)
		}
	} else {
		log = log.With("task", i.unit.Task)
	}
	err := compiled.Err()
	switch {
	case err != nil:
	case c.Target == state.Paused:
		i.report(state.StatePaused, "")
	case i.unit.Task == state.NoTask:
		i.report(state.Running, "")
	default:
		i.report(state.Running, "")
		err = w.runTask(ctx, i, compiled, log)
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

// trace keeps a status small, whatever an error quotes.
func trace(text string) string {
	const longest = 16 << 10
	return strings.ToValidUTF8(text[:min(len(text), longest)], "\ufffd")
}

func (w *Worker) runTask(ctx context.Context, i *instance, c compiled, log *slog.Logger) error {
	stalls := &delivery.Stalls{Log: log, ReportAfter: momentary, OnChange: func(cause error) {
		if cause == nil {
			i.reportStall("")
		} else {
			i.reportStall(trace("retrying: " + c.redactor.Redact(cause.Error())))
		}
	}}
	var store *baseline.Store
	var guard *baseline.Guard
	err := retry(ctx, func(cause error) { stalls.Set(i, cause) }, func() (err error) {
		store, guard, err = w.guard(ctx, c, log)
		return err
	})
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	consumer := source.Task{ClientID: "connector-consumer-" + i.unit.String(), Log: log, Stall: stalls.Set, Checkpoints: store}
	tally := w.counts.of(i.unit.Connector)
	c.complete(w.clusterID, log).Meters = &tally.Meters
	if c.plan.PassesLostRecords() {
		lost := tally.Meters.Counter(delivery.LostCounter)
		consumer.OnGap = func(offsets int64) { lost.Add(offsets) }
	}
	var src source.Consumer = baseline.Watcher{Consumer: c.source.Consumer(consumer), Guard: guard, Reads: c.reads, Leads: i.unit.Task == 0}
	if w.Config.own.Bool(trackingKey) {
		src = trackedSource{src, func(topic string) { w.noteTopic(i.unit, topic) }}
	}
	env := delivery.Env{ID: i.unit.Task, Source: src, Log: log, Counts: &tally.Counts, Newest: w.newest.of(c.plan), Stalls: stalls, Redact: c.redactor.Redact}
	defer c.connectRows(i.unit.String())()
	if c.plan.DeadLetterTopic != "" {
		client, err := kafkaclient.Open(c.producer, "connector-dlq-producer-"+i.unit.String(), nil)
		if err != nil {
			return err
		}
		defer client.Close()
		admin, err := kafkaclient.Open(c.topicAdmin, "connector-dlq-adminclient-"+i.unit.String(), nil)
		if err != nil {
			return err
		}
		defer admin.Close()
		topic := kafkaclient.Topic{Name: c.plan.DeadLetterTopic, Partitions: 1, Replicas: c.plan.DeadLetterReplicas}
		env.DeadLetters = baseline.DeadLetters{DeadLetters: &deadletters.Producer{Client: client, Admin: admin, Topic: topic}, Guard: guard}
	}
	err = delivery.Run(ctx, c.plan, env)
	if pipeline.IsBadRecord(err) {
		_ = retry(ctx, func(error) {}, func() error { return guard.NoteFailure(ctx) }) // without it, mending takes a code
	}
	return err
}
