package pipeline

import (
	"context"
	"fmt"

	"vecsink/connector"
	"vecsink/internal/limits"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/record"
)

// convertSome is the first stage. It stops early if the messages expand to much more than their
// bytes. It also stops after a truncate, whose deletes must come before the next record.
func (c *Chain) convertSome(ctx context.Context, items []*Item) {
	const maxValues, maxRowBytes = 1 << 18, 8 << 20
	values, rowBytes := 0, 0
	for _, it := range items {
		outcome := c.convert(ctx, it)
		values += it.Record.Value.Count()
		rowBytes += it.rowBytes
		if c.blocks(it) || outcome == wholerow.Truncate || values > maxValues || rowBytes > maxRowBytes {
			return
		}
	}
}

// convert makes the item's record. It also completes a change event's row, so that no transform sees a column missing.
func (c *Chain) convert(ctx context.Context, it *Item) (outcome wholerow.Outcome) {
	if it.Rewrite != nil {
		c.convertRewrite(ctx, it)
		return outcome
	}
	m := it.Message
	var err error
	it.Record, err = c.plan.convertRecord(ctx, m)
	switch {
	case err == nil:
		if c.plan.Joins != nil {
			it.joining = c.plan.newJoining(&it.Record)
		}
		outcome, it.rowBytes, err = c.rows.Complete(ctx, &it.Record)
		if err != nil {
			err = classify(m, converterStages[connector.ValuePart], c.plan.Converter(connector.ValuePart), err, connector.Transient)
		}
	case IsBadRecord(err):
		if err := c.rows.Unreadable(ctx, &it.Record); err != nil {
			it.fail(err)
			return outcome
		}
	}
	switch {
	case IsBadRecord(err) && m.Value == nil && !c.plan.mapper.deletes:
		it.skip(TombstoneSkipped)
	case err != nil:
		it.fail(err)
	case outcome == wholerow.Whole:
		if c.plan.movesRows {
			it.previous = c.plan.previousRowOf(ctx, &it.Record)
		}
		it.stage++
	default:
		it.skip(Filtered)
		it.Row = outcome
	}
	return outcome
}

// convertRecord converts both parts of a message. If only the value is bad, the record still has its key.
func (plan *Plan) convertRecord(ctx context.Context, m *record.Message) (r record.Record, err error) {
	r = record.Record{Origin: m, Topic: m.Topic, Timestamp: m.Timestamp, Headers: m.Headers}
	r.Key, err = plan.convertPart(ctx, m, connector.KeyPart)
	if err == nil && !plan.Joins.IsTruncatedRow(m) {
		r.Value, err = plan.convertPart(ctx, m, connector.ValuePart)
	}
	return r, err
}

func (plan *Plan) convertPart(ctx context.Context, m *record.Message, part connector.Part) (record.Value, error) {
	if part.Of(m) == nil {
		return record.Value{}, nil
	}
	converter := plan.converterOf(m.Topic, part)
	if m.Size() > limits.MaxBytes {
		return record.Value{}, classify(m, converterStages[connector.ValuePart], converter.class, limits.ErrTooLarge, connector.BadRecord)
	}
	v, err := converter.instance.Convert(ctx, m, part)
	// Converters enforce this limit as they go, except on packed numbers. Each of those
	// takes at least a byte, so only a large message needs counting.
	if len(part.Of(m)) > limits.MaxValues/2 && v.Count() > limits.MaxValues {
		v, err = record.Value{}, limits.ErrTooMany
	}
	if err != nil {
		err = fmt.Errorf("%s.converter: %w", part, err)
		return v, classify(m, converterStages[part], converter.class, err, connector.BadRecord)
	}
	return v, nil
}

// Converter returns the class, as the config spells it, that reads one part of a message.
func (plan *Plan) Converter(part connector.Part) string { return plan.converters[part].class }
