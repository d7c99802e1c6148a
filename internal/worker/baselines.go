package worker

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/internal/wake"
	"vecsink/internal/worker/baseline"
	"vecsink/internal/worker/state"
)

// pastTimeout bounds reading the offsets of a connector that has no baseline.
const pastTimeout = 5 * time.Second

// A baselineChecker connects compiled configs with their connectors' baselines.
type baselineChecker struct {
	compiler Compiler
	state    *clusterState
}

// describe returns what a valid config decides about stored objects.
func (c Compiler) describe(of compiled) baseline.Config {
	from := baseline.Source{Parser: of.parser, Sink: *of.plan.Capabilities(), References: of.references}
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
func (b *baselineChecker) pastOf(ctx context.Context, name string, c compiled) baseline.Past {
	ctx, cancel := context.WithTimeout(ctx, pastTimeout)
	defer cancel()
	past := baseline.Past{Settings: b.compiler.describe(c).Settings, DeadLetters: c.plan.DeadLetterTopic != ""}
	err := c.withOffsets(name, func(offsets source.Offsets) (err error) {
		past.Offsets, err = offsets.Committed(ctx)
		return err
	})
	past.Read = slices.ContainsFunc(past.Offsets, func(o source.Offset) bool { return *o.Next > 0 })
	if err != nil {
		past.Read = len(b.state.statuses.Topics(name)) > 0
	}
	return past
}

// open returns the connector's baseline. If it has none, its present state becomes the baseline.
// c is its stored config, and must be valid.
func (b *baselineChecker) open(ctx context.Context, name string, c compiled) (*baseline.Store, error) {
	store := b.state.baselines.Of(name)
	recorded, err := store.Latest(ctx)
	if err == nil && !recorded.Exists {
		err = store.Adopt(ctx, b.pastOf(ctx, name, c))
	}
	return store, err
}

// adoptIdle gives a paused or stopped connector its baseline, before Kafka can remove its offsets.
func (b *baselineChecker) adoptIdle(ctx context.Context, c state.Connector) {
	if compiled := b.compiler.compile(c.Config); compiled.Err() == nil {
		_ = retry(ctx, func(error) {}, func() error { // a fatal error shows when a task starts
			_, err := b.open(ctx, c.Name, compiled)
			return err
		})
	}
}

// retry repeats an attempt until it gives no transient error, or ctx ends. It calls stall with each such error, and at last with nil.
func retry(ctx context.Context, stall func(error), attempt func() error) error {
	defer stall(nil)
	for {
		err := attempt()
		if err == nil || ctx.Err() != nil || connector.ClassOf(err, connector.Transient) != connector.Transient {
			return err
		}
		stall(err)
		if !wake.Sleep(ctx, time.Second) {
			return ctx.Err()
		}
	}
}

// guard makes the plan's writes pass through a guard of the baseline. It fails if the config may not run.
func (b *baselineChecker) guard(ctx context.Context, c compiled, log *slog.Logger) (*baseline.Guard, error) {
	store, err := b.open(ctx, c.plan.Name, c)
	if err != nil {
		return nil, err
	}
	guard := baseline.NewGuard(store, b.compiler.describe(c), log)
	c.plan.Intercept = guard.Write
	return guard, guard.Admit(ctx)
}

// reads reports whether the config asks for a topic.
func (c compiled) reads(topic string) bool {
	return slices.Contains(c.plan.Subscribed(), topic) || c.plan.TopicPattern != nil && c.plan.TopicPattern.MatchString(topic)
}

// review adds the baseline's faults and warnings to a valid config that would replace current's.
// If Kafka is slow it uses what was last known; a task checks again before it starts.
func (b *baselineChecker) review(current state.Connector, c *compiled) {
	// The offsets of an earlier connector of the name can be reset only once there is a stopped one.
	if c.Err() != nil || current.Config == nil && current.Target == state.Stopped {
		return
	}
	verdict := b.verdict(current, *c)
	c.Faults = append(c.Faults, verdict.Faults...)
	c.Warnings = append(c.Warnings, verdict.Warnings...)
}

func (b *baselineChecker) verdict(current state.Connector, c compiled) baseline.Verdict {
	ctx := context.Background()
	catchUp(ctx, b.state.statuses)
	recorded := b.state.baselines.Of(c.plan.Name).Get()
	if !recorded.Exists && current.Config != nil {
		if stored := b.compiler.compile(current.Config); stored.Err() == nil {
			recorded = b.pastOf(ctx, current.Name, stored).Baseline()
		}
	}
	return recorded.Review(b.compiler.describe(c))
}
