package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/converters"
	"vecsink/idstrategy"
	"vecsink/internal/config/configparser"
	"vecsink/internal/pipeline"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/record"
	"vecsink/vectorstrategy"
)

// A fakeSink spells collections with underscores, and refuses documents that have a field "refuse".
type fakeSink struct {
	connector.Sink
	inBatches bool
}

func (fakeSink) Prepare(_ context.Context, doc *connector.Document) error {
	doc.Collection = strings.ReplaceAll(doc.Collection, "-", "_")
	if record.Index(doc.Fields, "refuse") >= 0 {
		return connector.BadRecord.Mark(errors.New("refused"))
	}
	return nil
}

func (s fakeSink) Declare(c *connector.Capabilities) {
	if !s.inBatches {
		return
	}
	c.PrepareBatch = func(ctx context.Context, docs []*connector.Document) (map[int]error, error) {
		failed := map[int]error{}
		for i, doc := range docs {
			if err := s.Prepare(ctx, doc); err != nil {
				failed[i] = err
			}
		}
		return failed, nil
	}
}

// A probe is a transform that notes the offsets it sees, and fails once at each offset in errs.
type probe struct {
	seen []int64
	errs map[int64]error
}

func (p *probe) Apply(_ context.Context, r *record.Record) (bool, error) {
	offset := r.Origin.Offset
	p.seen = append(p.seen, offset)
	err := p.errs[offset]
	delete(p.errs, offset)
	return true, err
}

// A batchProbe is a probe that gets all records at once.
type batchProbe struct{ *probe }

func (p batchProbe) ApplyAll(ctx context.Context, records []*record.Record) []connector.Verdict {
	verdicts := make([]connector.Verdict, len(records))
	for i, r := range records {
		verdicts[i].Keep, verdicts[i].Err = p.Apply(ctx, r)
	}
	return verdicts
}

type wholeRows struct{}

func (wholeRows) Complete(context.Context, *record.Record) (wholerow.Outcome, int, error) {
	return wholerow.Whole, 0, nil
}

func (wholeRows) Unreadable(context.Context, *record.Record) error { return nil }

func plugin[T any](class string, instance T) connector.Plugin[T] {
	return connector.Plugin[T]{Class: class, New: func(connector.Config) (T, error) { return instance, nil }}
}

func compile(t *testing.T, sink connector.Sink, extra map[string]string, transforms ...connector.Transform) *pipeline.Plan {
	config := map[string]string{
		"name": "c", "connector.class": "Fake", "topics": "t", "document.id.strategy": "KafkaIdStrategy",
		"key.converter": "String", "value.converter": "Json",
	}
	plugins := connector.Plugins{
		Sinks:            []connector.Plugin[connector.Sink]{plugin("Fake", sink)},
		Converters:       []connector.Plugin[connector.Converter]{converters.JSON, converters.String},
		IDStrategies:     []connector.Plugin[connector.IDStrategy]{idstrategy.Key},
		VectorStrategies: []connector.Plugin[connector.VectorStrategy]{vectorstrategy.None},
	}
	var aliases []string
	for i, transform := range transforms {
		alias := fmt.Sprint("t", i)
		aliases = append(aliases, alias)
		config["transforms."+alias+".type"] = alias
		plugins.Transforms = append(plugins.Transforms, plugin(alias, transform))
	}
	config["transforms"] = strings.Join(aliases, ",")
	maps.Copy(config, extra)
	p := configparser.New(config)
	plan := pipeline.Compile(p, plugins, nil)
	require.NoError(t, p.Err())
	return plan
}

// itemsOf returns an item for each value, at offsets from 0. An empty value is a tombstone.
func itemsOf(values ...string) []*pipeline.Item {
	items := make([]*pipeline.Item, len(values))
	for i, value := range values {
		m := &record.Message{Topic: "t", Offset: int64(i), Key: fmt.Append(nil, "key", i)}
		if value != "" {
			m.Value = []byte(value)
		}
		items[i] = &pipeline.Item{Message: m}
	}
	return items
}

func advanceAll(t *testing.T, plan *pipeline.Plan, items []*pipeline.Item) {
	ready, stall := plan.NewChain(wholeRows{}, nil).Advance(t.Context(), items)
	require.NoError(t, stall)
	require.Equal(t, len(items), ready)
}

func TestLaterStagesSeeLogOrderDespiteATransientError(t *testing.T) {
	for _, inBatches := range []bool{false, true} {
		away := connector.Transient.Mark(errors.New("away"))
		flaky, next := &probe{errs: map[int64]error{1: away}}, &probe{}
		first, wantSeen := connector.Transform(flaky), []int64{0, 1, 1, 2}
		if inBatches {
			first, wantSeen = batchProbe{flaky}, []int64{0, 1, 2, 1}
		}
		chain := compile(t, fakeSink{}, nil, first, next).NewChain(wholeRows{}, nil)
		items := itemsOf(`{}`, `{}`, `{}`)

		ready, stall := chain.Advance(t.Context(), items)
		require.Equal(t, 1, ready)
		require.ErrorIs(t, stall, away)
		require.Equal(t, []int64{0}, next.seen)

		ready, stall = chain.Advance(t.Context(), items[1:])
		require.NoError(t, stall)
		require.Equal(t, 2, ready)
		require.Equal(t, wantSeen, flaky.seen, "only the record that failed comes again")
		require.Equal(t, []int64{0, 1, 2}, next.seen)
	}
}

func TestNothingPassesABadRecordUnlessItIsTolerated(t *testing.T) {
	for _, c := range []struct {
		tolerance string
		class     connector.Class
		wantReady int
		wantSeen  []int64
	}{
		{"none", connector.BadRecord, 2, []int64{0}},
		{"all", connector.BadRecord, 3, []int64{0, 2}},
		{"none", connector.Dropped, 3, []int64{0, 2}},
		{"all", connector.Fatal, 2, []int64{0}},
	} {
		failing, next := &probe{errs: map[int64]error{1: c.class.Mark(errors.New("no"))}}, &probe{}
		plan := compile(t, fakeSink{}, map[string]string{"errors.tolerance": c.tolerance}, failing, next)
		items := itemsOf(`{}`, `{}`, `{}`)
		ready, stall := plan.NewChain(wholeRows{}, nil).Advance(t.Context(), items)
		require.NoError(t, stall)
		require.Equal(t, c.wantReady, ready, c)
		require.Equal(t, c.wantSeen, next.seen, c)
		require.False(t, items[1].HasDocument())
		require.Equal(t, c.class != connector.Fatal, pipeline.IsBadRecord(items[1].Err))
	}
}

func TestABadRecordNamesConnectsStage(t *testing.T) {
	failing := &probe{errs: map[int64]error{1: errors.New("no")}}
	items := itemsOf(`not json`, `{}`, `[1]`)
	advanceAll(t, compile(t, fakeSink{}, map[string]string{"errors.tolerance": "all"}, failing), items)
	for offset, want := range []string{"VALUE_CONVERTER", "TRANSFORMATION", "TASK_PUT"} {
		stage, _ := pipeline.Cause(items[offset].Err)
		require.Equal(t, want, stage)
		require.ErrorContains(t, items[offset].Err, fmt.Sprintf("topic t, partition 0, offset %d: ", offset))
	}
}

func TestATombstoneIsADeleteOnlyIfDeletesAreEnabled(t *testing.T) {
	for enabled, want := range map[bool]pipeline.Outcome{true: pipeline.Deleted, false: pipeline.TombstoneSkipped} {
		items := itemsOf("")
		advanceAll(t, compile(t, fakeSink{}, map[string]string{"delete.enabled": fmt.Sprint(enabled)}), items)
		require.NoError(t, items[0].Err)
		require.Equal(t, want, items[0].Outcome)
		require.Equal(t, enabled, items[0].HasDocument())
		require.Equal(t, enabled, items[0].Doc.Delete)
	}
}

func TestPreparingInBatchesDropsOnlyTheRefusedRecord(t *testing.T) {
	plan, items := compile(t, fakeSink{inBatches: true}, nil), itemsOf(`{}`, `{"refuse":1}`, `{}`)
	advanceAll(t, plan, items)
	require.NoError(t, plan.PrepareBatch(t.Context(), items))
	require.True(t, items[0].HasDocument() && items[2].HasDocument())
	require.False(t, items[1].HasDocument())
	require.ErrorContains(t, items[1].Err, "offset 1: refused")
}

func TestTopicsThatTheSinkSpellsAlikeAreFatalHoweverItPrepares(t *testing.T) {
	for _, inBatches := range []bool{false, true} {
		plan, items := compile(t, fakeSink{inBatches: inBatches}, nil), itemsOf(`{}`, `{}`)
		items[0].Message.Topic, items[1].Message.Topic = "shop-items", "shop_items"
		advanceAll(t, plan, items)
		var err error
		if inBatches {
			err = plan.PrepareBatch(t.Context(), items)
		} else {
			require.NoError(t, plan.Prepare(t.Context(), items[0]))
			err = plan.Prepare(t.Context(), items[1])
		}
		require.ErrorContains(t, err, "shop-items and shop_items would both be the collection shop_items")
		require.Equal(t, connector.Fatal, connector.ClassOf(err, connector.Transient))
	}
}
