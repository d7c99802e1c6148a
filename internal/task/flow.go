package task

import (
	"context"
	"fmt"
	"math"
	"time"

	"vecsink/connector"
	"vecsink/internal/limits"
	"vecsink/internal/pipeline/traits"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/record"
)

// The names of the stages that every connector has, and of its counter of retries.
// A transform's stage is named by TransformStage and its alias.
const (
	ConvertStage   = "convert"
	TransformStage = "transform:"
	MapStage       = "map"
	PrepareStage   = "prepare"
	WriteStage     = "write"
	RetriesCounter = "retries"
)

// A flow turns messages into documents. It takes a window of them through one stage after
// another, so a stage that waits on something outside can overlap its records, and
// measuring a stage costs two looks at the clock for each window.
type flow struct {
	plan    *Plan
	rows    completer
	stages  []stage
	window  int // the most entries that advance should get
	prepare *connector.Stage
	due     []*entry
	// overlaps says that a stage takes about as long for many records as for one.
	overlaps bool
}

// A stage moves each entry on, settles it, or leaves it where it is with a transient error.
type stage struct {
	meter *connector.Stage
	run   func(ctx context.Context, entries []*entry)
}

// settled is the stage of an entry that passes no more of them.
const settled = math.MaxInt

func newEntries(messages []record.Message) []entry {
	entries := make([]entry, len(messages))
	for i := range entries {
		entries[i].message = &messages[i]
	}
	return entries
}

// writes reports whether the entry has come through the stages as a document.
func (e *entry) writes() bool { return e.stage != settled }

func (plan *Plan) newFlow(rows completer) *flow {
	const fitsCache = 64
	f := &flow{plan: plan, rows: rows, window: fitsCache}
	if plan.sink.PrepareBatch != nil {
		f.window = math.MaxInt
	}
	add := func(name string, run func(context.Context, []*entry)) {
		f.stages = append(f.stages, stage{plan.Host.Meters.Stage(name), run})
	}
	add(ConvertStage, f.convertSome)
	for _, s := range plan.transforms {
		if batch, ok := s.instance.(connector.BatchTransform); ok {
			f.window, f.overlaps = math.MaxInt, true
			add(TransformStage+s.alias, func(ctx context.Context, entries []*entry) { f.transformAll(ctx, s, batch, entries) })
		} else {
			add(TransformStage+s.alias, f.each(func(ctx context.Context, e *entry) { f.transform(ctx, s, e) }))
		}
	}
	add(MapStage, f.each(f.document))
	f.prepare = plan.Host.Meters.Stage(PrepareStage)
	return f
}

// advance takes the entries as far as they can go, and returns how many at the start are
// through. The rest wait behind stall, a transient error, or for the next call.
func (f *flow) advance(ctx context.Context, window []entry) (ready int, stall error) {
	for at, s := range f.stages {
		f.due = emptied(f.due)
		for i := range window {
			if e := &window[i]; e.stage == at {
				e.err = nil
				f.due = append(f.due, e)
			}
		}
		start := time.Now()
		if len(f.due) > 0 {
			s.run(ctx, f.due)
		}
		passed, dropped := 0, 0
		for _, e := range f.due {
			if e.stage > at {
				passed++
			}
			if !e.retracted && (e.stage == settled || e.record.Retracted) {
				dropped++
			}
			if e.stage == settled && e.err != nil {
				s.meter.Errors.Add(1)
			}
			e.retracted = e.record.Retracted
		}
		s.meter.Observe(passed, dropped, time.Since(start))
		for i := range window {
			if e := &window[i]; e.stage == at {
				window, stall = window[:i], e.err
				break
			} else if f.blocks(e) && e.stage == settled {
				window, stall = window[:i+1], nil
				break
			}
		}
	}
	f.due = emptied(f.due)
	return len(window), stall
}

// blocks reports whether the entries after e must not go on.
func (f *flow) blocks(e *entry) bool { return e.err != nil && !f.plan.goesOnPast(e.err) }

func (f *flow) each(run func(context.Context, *entry)) func(context.Context, []*entry) {
	return func(ctx context.Context, entries []*entry) {
		for _, e := range entries {
			run(ctx, e)
			if f.blocks(e) {
				return
			}
		}
	}
}

// fail leaves the entry at its stage for a transient error, and settles it for any other.
func (e *entry) fail(err error) {
	e.err = err
	if connector.ClassOf(err, connector.Transient) != connector.Transient {
		e.stage = settled
	}
}

func (e *entry) skip(outcome Outcome) { e.stage, e.outcome = settled, outcome }

// convertSome stops early where messages expand to much more than their bytes, and after a
// truncate, whose deletes go before the next record.
func (f *flow) convertSome(ctx context.Context, entries []*entry) {
	const mostValues, mostRowBytes = 1 << 18, 8 << 20
	values, rowBytes := 0, 0
	for _, e := range entries {
		outcome := f.convert(ctx, e)
		values += e.record.Value.Count()
		rowBytes += e.rowBytes
		if f.blocks(e) || outcome == wholerow.Truncate || values > mostValues || rowBytes > mostRowBytes {
			return
		}
	}
}

// convert also makes a change event's row whole, so that no transform sees one with a gap.
func (f *flow) convert(ctx context.Context, e *entry) (outcome wholerow.Outcome) {
	m := e.message
	var err error
	e.record, err = f.plan.convertRecord(ctx, m)
	switch {
	case err == nil:
		outcome, e.rowBytes, err = f.rows.Complete(ctx, &e.record)
		if err != nil {
			err = blame(m, converterStages[connector.ValuePart], f.plan.Converter(connector.ValuePart), err, connector.Transient)
		}
	case IsBadRecord(err):
		if err := f.rows.Unreadable(ctx, &e.record); err != nil {
			e.fail(err)
			return outcome
		}
	}
	switch {
	case IsBadRecord(err) && m.Value == nil && !f.plan.mapper.deletes:
		e.skip(TombstoneSkipped)
	case err != nil:
		e.fail(err)
	case outcome == wholerow.Whole:
		e.stage++
	default:
		e.skip(Filtered)
		e.rowOutcome = outcome
	}
	return outcome
}

// convertRecord leaves the key in the record if only the value is bad.
func (plan *Plan) convertRecord(ctx context.Context, m *record.Message) (r record.Record, err error) {
	r = record.Record{Origin: m, Topic: m.Topic, Timestamp: m.Timestamp, Headers: m.Headers}
	r.Key, err = plan.convert(ctx, m, connector.KeyPart)
	if err == nil {
		r.Value, err = plan.convert(ctx, m, connector.ValuePart)
	}
	return r, err
}

func (plan *Plan) convert(ctx context.Context, m *record.Message, part connector.Part) (record.Value, error) {
	if part.Of(m) == nil {
		return record.Value{}, nil
	}
	converter := plan.converters[part]
	if m.Size() > limits.MaxBytes {
		return record.Value{}, blame(m, converterStages[connector.ValuePart], converter.class, limits.ErrTooLarge, connector.BadRecord)
	}
	v, err := converter.instance.Convert(ctx, m, part)
	// Converters count as they go, but for packed numbers, each of which takes a byte or more.
	if len(part.Of(m)) > limits.MaxValues/2 && v.Count() > limits.MaxValues {
		v, err = record.Value{}, limits.ErrTooMany
	}
	if err != nil {
		err = fmt.Errorf("%s.converter: %w", part, err)
		return v, blame(m, converterStages[part], converter.class, err, connector.BadRecord)
	}
	return v, nil
}

func (s *step) applies(r *record.Record) (bool, error) {
	if s.predicate == nil {
		return true, nil
	}
	holds, err := traits.Test(s.predicate, r)
	if err != nil {
		return false, fmt.Errorf("its predicate: %w", err)
	}
	return holds != s.negate, nil
}

func (s *step) rekeys() bool {
	return traits.Rekeys(s.instance)
}

func (f *flow) transform(ctx context.Context, s step, e *entry) {
	applies, err := s.applies(&e.record)
	verdict, tombstone := connector.Verdict{Keep: true, Err: err}, e.record.Value.IsNull()
	if applies {
		verdict.Keep, verdict.Err = s.instance.Apply(ctx, &e.record)
	}
	f.judge(&s, e, verdict, tombstone)
}

func (f *flow) transformAll(ctx context.Context, s step, batch connector.BatchTransform, entries []*entry) {
	var chosen []*entry
	var records []*record.Record
	for _, e := range entries {
		applies, err := s.applies(&e.record)
		if applies {
			chosen, records = append(chosen, e), append(records, &e.record)
			continue
		}
		f.judge(&s, e, connector.Verdict{Keep: true, Err: err}, e.record.Value.IsNull())
		if f.blocks(e) {
			break
		}
	}
	if len(records) == 0 {
		return
	}
	for i, verdict := range batch.ApplyAll(ctx, records) {
		f.judge(&s, chosen[i], verdict, chosen[i].record.Value.IsNull())
	}
}

// judge acts on what a transform made of a record, which was a tombstone before or not.
func (f *flow) judge(s *step, e *entry, verdict connector.Verdict, tombstone bool) {
	deletes := f.plan.mapper.deletes
	if verdict.Err == nil {
		if verdict.Keep && (deletes || !e.record.Retracted) {
			e.stage++
		} else {
			e.skip(Filtered)
		}
		return
	}
	err := blame(e.message, transformStage, s.class, fmt.Errorf("transform %s: %w", s.alias, verdict.Err), connector.BadRecord)
	switch bad := IsBadRecord(err); {
	case bad && tombstone && !deletes:
		e.skip(TombstoneSkipped)
	case bad && e.retracted && s.rekeys(): // the key that it still has may be another object's
		e.skip(Filtered)
	case bad && e.retracted: // the filter may be there to keep such records from this very step
		e.stage++
	default:
		e.fail(err)
	}
}

func (f *flow) document(ctx context.Context, e *entry) {
	r := &e.record
	if r.Value.IsNull() && !f.plan.mapper.deletes {
		e.skip(TombstoneSkipped)
		return
	}
	err := f.plan.mapper.document(ctx, r, &e.doc)
	if err == nil && f.plan.KeyConverterAssumed {
		if err := checkKeyFormat(&e.doc); err != nil {
			e.fail(err)
			return
		}
	}
	switch {
	case err != nil && r.Retracted: // it names no object, so none is stale
		e.skip(Filtered)
		return
	case err != nil:
		e.fail(blame(e.message, putStage, f.plan.class, err, connector.BadRecord))
		return
	case r.Retracted:
		e.outcome = Filtered
	case e.doc.Delete:
		e.outcome = Deleted
	}
	e.collection = e.doc.Collection
	e.stage++
}

// prepare is the last step before a document is batched. Its errors all have a class.
func (plan *Plan) prepare(ctx context.Context, e *entry) error {
	if err := plan.sink.Prepare(ctx, &e.doc); err != nil {
		return blame(e.message, putStage, plan.class, err, connector.Transient)
	}
	return plan.checkCollision(e)
}
