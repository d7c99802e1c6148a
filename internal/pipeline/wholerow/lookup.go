package wholerow

import (
	"context"

	"vecsink/record"
)

// lookUp returns a gap's column as it was before the change. The zero column is a known null.
func (f *fill) lookUp(ctx context.Context, g gap) (column, error) {
	if f.key == "" {
		return column{state: unknown}, nil
	}
	col, err := f.fromStateOrTopic(ctx, g)
	if err == nil && col.state == predates && g.kind != likelyNull && !f.catchingUp {
		return f.fromSink(ctx, g)
	}
	return col, err
}

func (f *fill) fromStateOrTopic(ctx context.Context, g gap) (column, error) {
	if col, found, err := f.fromOwnRow(ctx, g); found || err != nil {
		return col, err
	}
	stateLacksRow := f.saved == nil && f.otherKey == ""
	stateIsCurrent := !f.readsSamples && (f.isNext || f.message().Offset < f.cp.Covered)
	if stateLacksRow && stateIsCurrent && (g.kind == likelyNull || g.kind == suspectNull && f.cp.HasAllLargeRows) {
		return column{}, nil // the row was small, or has been deleted since
	}
	if f.otherKey != "" {
		if col, found, err := f.fromMovedRow(ctx, keyChangeID(f.change), g); found || err != nil {
			return col, err
		}
	}
	col, err := f.fromTopic(ctx, g)
	if err != nil {
		return col, err
	}
	f.stateLackedRow = f.stateLackedRow || stateLacksRow && col.state == known && g.kind == placeholderGap
	f.hadGaps = f.hadGaps || g.kind == suspectNull
	return col, nil
}

// fromOwnRow looks in the saved row of the change's own key.
func (f *fill) fromOwnRow(ctx context.Context, g gap) (col column, found bool, err error) {
	m, saved := f.message(), f.saved
	if saved == nil || saved.partition != m.Partition || !saved.identity.matches(f.identity) || f.readsSamples {
		return col, false, nil
	}
	isOlder := saved.offset < m.Offset
	isSameEvent := saved.lsn == f.row.lsn && f.row.lsn > 0
	takesOverKey := f.otherKey != "" && !isSameEvent // so the saved row is that of the key's previous holder
	if isOlder && (!f.isNext || takesOverKey) {
		return col, false, nil
	}
	col, found, err = f.savedColumnAt(ctx, f.rowKey, saved, g, m.Offset, f.cp.Compacted)
	if isOlder {
		col = f.acrossDDL(saved, col, g)
	}
	col.underOwnKey = col.name != ""
	return col, found, err
}

// savedColumnAt returns a column of a saved row as it was at an offset.
//
// If the row is older than that, the caller must know that no record of the key lies in between, other than
// ones that compaction removed. If the row is newer, found is false when the column has changed since.
func (f *fill) savedColumnAt(ctx context.Context, key string, saved *row, g gap, offset int64, compacted compaction) (_ column, found bool, _ error) {
	col, has := saved.column(g.name, g.index)
	if saved.offset >= offset && (!has || col.since > offset) {
		return col, false, nil
	}
	if g.kind != likelyNull && compacted.mayHide(saved.offset, offset) {
		// Compaction removes a key's older records first. So while the row's own record is there, none after it is gone.
		isThere, err := f.logHas(ctx, topicPartition{f.message().Topic, saved.partition}, saved.offset)
		if !isThere {
			return column{state: unknown, mayComeAsNull: col.mayComeAsNull}, true, err
		}
	}
	found, err := saved.load(ctx, f.view, key, &col)
	f.savedValueIsGone = f.savedValueIsGone || !found
	return col, found, err
}

func (f *filler) logHas(ctx context.Context, at topicPartition, offset int64) (bool, error) {
	if f.log == nil {
		return false, nil
	}
	page, err := f.log.Fetch(ctx, at.topic, at.index, offset)
	return page.Intact > offset, err
}

// fromMovedRow looks in the row that the delete of a key change has left for its create.
func (f *fill) fromMovedRow(ctx context.Context, keyChangeID string, g gap) (col column, found bool, err error) {
	key := movedPrefix + keyChangeID
	moved, err := getRow(ctx, f.view, key)
	if moved == nil || err != nil {
		return column{state: unknown}, false, err
	}
	if moved.absence != present {
		isNull := g.kind == likelyNull || g.kind == suspectNull && moved.absence == absentSmall
		return column{}, isNull, nil
	}
	col, _ = moved.column(g.name, g.index)
	if loaded, err := moved.load(ctx, f.view, key, &col); !loaded {
		return column{state: unknown}, false, err
	}
	return underOldKey(f.acrossDDL(moved, col, g)), true, nil
}

// underOldKey adjusts a column that was found under a row's old key: the sink's object of the new key cannot have its value.
func underOldKey(col column) column {
	if col.state == predates {
		col.state = unknown
	}
	return col
}

// fromTopic searches the topic's recent records and, if they do not have the value, all of the topic.
func (f *fill) fromTopic(ctx context.Context, g gap) (column, error) {
	if f.log == nil {
		return column{state: predates}, nil
	}
	index, err := f.indexOf(ctx, f.message().Topic)
	if err != nil {
		return column{}, err
	}
	s := search{topicIndex: index, fill: f, gap: g}
	col, err := s.run(ctx)
	if err == nil && col.state == predates && !index.fromStart && g.kind != likelyNull {
		col, err = f.searchFromStart(ctx, &s)
	}
	if s.crossedKeyChange {
		col = underOldKey(col)
	}
	f.redelivered = f.redelivered || s.sawLaterEvent && col.state != known
	return col, err
}

// searchFromStart repeats a search in all of the topic, unless a later record makes the value needless.
func (f *fill) searchFromStart(ctx context.Context, s *search) (_ column, err error) {
	isNeedless := f.stateHasLaterRecord(s.gap.kind)
	if isNeedless && f.saved == nil { // the task of the key's old partition may have removed the row, so ask the topic too
		isNeedless, err = s.hasReplacement(ctx, f.change, []string{s.gap.name}, f.cp.Reached)
	}
	if isNeedless || err != nil {
		return column{state: predates}, err
	}
	if err := s.extendToStart(ctx); err != nil {
		return column{}, err
	}
	return s.run(ctx)
}

// fromSink is the last resort, for a value that no record in the topic has changed.
func (f *fill) fromSink(ctx context.Context, g gap) (column, error) {
	if f.Stored == nil || !f.cp.SinkHasEarlierRows || f.otherKey != "" || f.stateHasLaterRecord(g.kind) {
		return column{state: predates}, nil
	}
	v, found, err := f.Stored(ctx, f.record, g.name)
	if err != nil || !found || f.Placeholder.Is(v) || v.IsNull() && g.kind == placeholderGap {
		return column{state: predates}, err
	}
	f.hadGaps = true
	return column{value: v, mayComeAsNull: g.kind == suspectNull && mayComeAsNull([]record.Field{{Value: v}}, v)}, nil
}
