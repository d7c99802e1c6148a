package worker

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/internal/worker/baseline"
	"vecsink/internal/worker/state"
)

// pastTimeout bounds the look at the offsets of a connector that has no baseline.
const pastTimeout = 5 * time.Second

// describe returns what a valid config decides about stored objects.
func (c Compiler) describe(of compiled) baseline.Config {
	from := baseline.Source{Parser: of.parser, References: of.references}
	for _, group := range pipeline.KeyGroups {
		from.Keys = append(from.Keys, group.Keys...)
	}
	from.Keys = append(from.Keys, of.sourceKeys...)
	defaults := configparser.New(c.Config.values)
	for _, part := range []connector.Part{connector.KeyPart, connector.ValuePart} {
		key := part.String() + ".converter"
		configparser.Build(defaults, c.Plugins.Converters, key, c.Config.values[key], key+".")
	}
	from.Converters = defaults.Built
	return baseline.Describe(from)
}

// pastOf finds out what a connector did before it had a baseline.
func (w *Worker) pastOf(ctx context.Context, name string, c compiled) baseline.Past {
	ctx, cancel := context.WithTimeout(ctx, pastTimeout)
	defer cancel()
	past := baseline.Past{Settings: w.describe(c).Settings, Letters: c.plan.DeadLetterTopic != ""}
	err := w.withOffsets(name, c, func(offsets source.Offsets) (err error) {
		past.Offsets, err = offsets.Committed(ctx)
		return err
	})
	past.Read = slices.ContainsFunc(past.Offsets, func(o source.Offset) bool { return *o.Next > 0 })
	if err != nil {
		past.Read = len(w.statuses.Topics(name)) > 0
	}
	return past
}

// openBaseline gives a connector that has no baseline its present state as one. c is its stored config, and valid.
func (w *Worker) openBaseline(ctx context.Context, name string, c compiled) (*baseline.Store, error) {
	store := baseline.Open(w.statuses, name)
	b, err := store.Latest(ctx)
	if err == nil && !b.Exists {
		err = store.Adopt(ctx, w.pastOf(ctx, name, c))
	}
	return store, err
}

// adoptIdle gives a paused or stopped connector its baseline, before Kafka can remove its offsets.
func (w *Worker) adoptIdle(ctx context.Context, c state.Connector) {
	if compiled := w.compile(c.Config); compiled.Err() == nil {
		_ = retry(ctx, func(error) {}, func() error { // a fatal error shows when a task starts
			_, err := w.openBaseline(ctx, c.Name, compiled)
			return err
		})
	}
}

// retry repeats an attempt until it gives no transient error, or ctx ends. It tells stall of each, and then nil.
func retry(ctx context.Context, stall func(error), attempt func() error) error {
	defer stall(nil)
	for {
		err := attempt()
		if err == nil || connector.ClassOf(err, connector.Transient) != connector.Transient {
			return err
		}
		stall(err)
		if !kafkaclient.Sleep(ctx, time.Second) {
			return ctx.Err()
		}
	}
}

// guard puts the baseline before the plan's writes. It fails if the config may not run.
func (w *Worker) guard(ctx context.Context, c compiled, log *slog.Logger) (*baseline.Store, *baseline.Guard, error) {
	store, err := w.openBaseline(ctx, c.plan.Name, c)
	if err != nil {
		return nil, nil, err
	}
	guard := baseline.NewGuard(store, w.describe(c), log)
	c.plan.Intercept = guard.Write
	return store, guard, guard.Admit(ctx)
}

// reads reports whether the config asks for a topic, of whichever from.
func (c compiled) reads(topic string) bool {
	return slices.Contains(c.plan.Topics, topic) || c.plan.TopicPattern != nil && c.plan.TopicPattern.MatchString(topic)
}

// review adds to a valid config what speaks against it in the baseline of the connector that it would replace.
// If Kafka is slow it goes by what was last known; a task looks again before it starts.
func (w *Worker) review(current state.Connector, c *compiled) {
	// The offsets of an earlier connector of the name can be reset only once there is a stopped one.
	if c.Err() != nil || current.Config == nil && current.Target == state.Stopped {
		return
	}
	verdict := w.verdict(current, *c)
	c.Faults = append(c.Faults, verdict.Faults...)
	c.Warnings = append(c.Warnings, verdict.Warnings...)
}

func (w *Worker) verdict(current state.Connector, c compiled) baseline.Verdict {
	ctx := context.Background()
	refresh(ctx, w.statuses)
	b := baseline.Open(w.statuses, c.plan.Name).Get()
	if !b.Exists && current.Config != nil {
		if stored := w.compile(current.Config); stored.Err() == nil {
			b = w.pastOf(ctx, current.Name, stored).Baseline()
		}
	}
	return b.Review(w.describe(c))
}

// Review says whether a config that holds no masks could replace that of the connector that it names.
// It finds nothing against one that is invalid.
func (w *Worker) Review(config map[string]string) baseline.Verdict {
	compiled := w.compile(config)
	if compiled.Err() != nil {
		return baseline.Verdict{}
	}
	current, _ := w.configs.Get(compiled.plan.Name)
	return w.verdict(current, compiled)
}
