package wholerow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/record"
)

// A finder fills the gaps of changes. It is for one goroutine.
type finder struct {
	*Config
	log Log // nil if the topics cannot be read again
	get getter
	// sync brings what get reads up to date with other workers' writes.
	sync func(context.Context) error
	// checkpoint returns a partition's, if the row state follows it.
	checkpoint func(context.Context, place) (cp checkpoint, found bool, err error)
	// recentFrom returns the offset from which a partition is read again at first.
	recentFrom func(context.Context, place) (int64, error)
	// hypothetical is for records that are not in the topic, and so come after all that the state has.
	hypothetical bool

	histories map[string]*history // by topic
}

// A filling is the work on one change.
type filling struct {
	*finder
	*change
	rowKey string
	// kept is the key's row in the state, or nil.
	kept *row
	// latest says that kept, or that there is none, is how things stood just before the change.
	latest bool
	cp     checkpoint

	// row is the result. hadGaps says that the record alone, and a kept row's word on its nulls, did not give it.
	row     *row
	hadGaps bool
	// searched says that the state lacked a value that the topic had.
	searched bool
	// filledBytes is how much larger the record has become.
	filledBytes int

	missing   []string // the columns that hold a placeholder, and are not known
	ambiguous []string // those that hold a null which may be one
	// redelivered says that one of those is in an event that Debezium has sent again, after later ones.
	redelivered bool

	outcome Outcome
	refusal error // why the record is bad, or nil
}

// complete makes the change's row and decides the outcome. Its error is never the record's own.
// A change that is not live is only being read again, so the store may be anywhere, and nothing depends on the outcome.
func (f *filling) complete(ctx context.Context, isLive bool) error {
	f.row = newRow(f.change)
	f.row.columns = make([]column, len(f.fields))
	for i := range f.fields {
		field := &f.fields[i]
		col := column{name: field.Name, since: f.row.offset, value: field.Value}
		if kind := f.gapAt(f.change, field); kind == noGap {
			col.mayComeAsNull = mayComeAsNull(f.fields, field.Value)
		} else if err := f.fillColumn(ctx, &col, i, kind, isLive); err != nil {
			return transient(fmt.Errorf("finding the unchanged column %q: %w", field.Name, err))
		}
		f.row.columns[i] = col
	}
	if f.missing == nil && f.ambiguous == nil {
		return nil
	}
	return f.judge(ctx, isLive)
}

// transient marks an error that has no class.
func transient(err error) error { return connector.ClassOf(err, connector.Transient).Mark(err) }

// apply puts the values that complete found into the record.
func (f *filling) apply() {
	if f.hadGaps {
		for i := range f.fields {
			f.fields[i].Value = f.row.columns[i].value
		}
	}
}

// fillColumn starts with col as the record has it.
func (f *filling) fillColumn(ctx context.Context, col *column, index int, kind gapKind, isLive bool) error {
	earlier, err := f.earlier(ctx, col.name, index, kind)
	if err == nil && earlier.state == inherited && isLive && kind != possibleNull {
		earlier, err = f.fromStore(ctx, col.name, kind)
	}
	if err != nil {
		return err
	}
	if earlier.state == known && !sameType(earlier.value, col.value) { // the column was altered, which sends no events
		earlier.state = unknown
	}
	hides := kind == placeholderGap || earlier.mayComeAsNull || kind == suspectNull && earlier.state != known
	switch {
	case !hides:
		if earlier.state == known && earlier.value.IsNull() && earlier.inPlace {
			col.since = earlier.since
		}
		return nil
	case earlier.state == known && (kind == placeholderGap || f.Nulls == NullIsUnchanged):
		f.carry(col, earlier)
		return nil
	case earlier.state == known:
		// The record is refused. The state keeps the value for the case that the user says such nulls mean "unchanged".
		f.carry(col, earlier)
		f.ambiguous = append(f.ambiguous, col.name)
		return nil
	case kind == placeholderGap:
		f.missing = append(f.missing, col.name)
	default:
		f.ambiguous = append(f.ambiguous, col.name)
	}
	f.hadGaps = true
	col.state, col.mayComeAsNull = max(earlier.state, unknown), kind != placeholderGap
	if earlier.state != known && earlier.inPlace {
		col.since = earlier.since
	}
	return nil
}

// carry gives the column its earlier value.
func (f *filling) carry(col *column, earlier column) {
	if schema := col.value.Schema(); schema != nil {
		earlier.value = earlier.value.WithSchema(schema)
	}
	col.value, col.mayComeAsNull = earlier.value, earlier.mayComeAsNull
	if earlier.inPlace {
		col.since, col.parts = earlier.since, earlier.parts
	}
	f.hadGaps = true
	f.filledBytes += col.value.Size()
}

func sameType(a, b record.Value) bool {
	x, y := a.Schema(), b.Schema()
	return x == nil || y == nil || x.Type == y.Type && x.Name == y.Name
}

// earlier returns the column as it was before the change.
func (f *filling) earlier(ctx context.Context, name string, index int, kind gapKind) (column, error) {
	if f.key == "" {
		return column{state: unknown}, nil
	}
	if col, found, err := f.fromOwnRow(ctx, name, index, kind); found || err != nil {
		return col, err
	}
	lacksRow := f.kept == nil && f.otherKey == "" && !f.hypothetical && (f.latest || f.message().Offset < f.cp.Covered)
	if lacksRow && (kind == possibleNull || kind == suspectNull && f.cp.SeenAll) {
		return column{}, nil // the row was small, or is gone by now
	}
	if f.otherKey != "" {
		if col, found, err := f.fromMovedRow(ctx, moveID(f.change), name, kind); found || err != nil {
			return col, err
		}
	}
	col, err := f.fromTopic(ctx, name, kind)
	if err != nil {
		return col, err
	}
	f.searched = f.searched || col.state == known && kind == placeholderGap && f.kept == nil && f.otherKey == ""
	f.hadGaps = f.hadGaps || kind == suspectNull
	return col, nil
}

// fromOwnRow reports false if the key's kept row cannot tell.
func (f *filling) fromOwnRow(ctx context.Context, name string, index int, kind gapKind) (col column, found bool, err error) {
	m, kept := f.message(), f.kept
	if kept == nil || kept.partition != m.Partition || !kept.belongsTo(f.owner) || f.hypothetical {
		return col, false, nil
	}
	redelivered := kept.lsn == f.row.lsn && f.row.lsn > 0
	if kept.offset < m.Offset && (!f.latest || f.otherKey != "" && !redelivered) {
		return col, false, nil
	}
	compacted := f.cp.Compacted
	if kind == possibleNull {
		compacted = compaction{}
	}
	col, found, err = f.fromKept(ctx, f.rowKey, kept, name, index, m.Offset, compacted)
	if kept.offset < m.Offset {
		col = f.afterDDL(kept, col, name, kind)
	}
	col.inPlace = col.name != ""
	return col, found, err
}

// fromKept returns a column of a kept row as it was at an offset. If the row is older, the caller
// vouches that no record of the key lies between, other than ones that compaction removed.
// It reports false if the row is newer, and the column has changed since.
func (f *filling) fromKept(ctx context.Context, key string, kept *row, name string, index int, at int64, compacted compaction) (column, bool, error) {
	col, has := kept.column(name, index)
	if kept.offset >= at && (!has || col.since > at) {
		return col, false, nil
	}
	if compacted.mayHide(kept.offset, at) {
		// Compaction removes a key's older versions first. So while the row's own record is there, none after it is gone.
		there, err := f.isInLog(ctx, place{f.message().Topic, kept.partition}, kept.offset)
		if !there {
			return column{state: unknown, mayComeAsNull: col.mayComeAsNull}, true, err
		}
	}
	loaded, err := col.load(ctx, f.get, key)
	return col, loaded, err
}

// afterDDL is [row.afterDDL] for an earlier version of this change's row.
func (f *filling) afterDDL(earlier *row, col column, name string, kind gapKind) column {
	if earlier.hasColumnsOf(f.fields) || !f.isFromDebezium() {
		return col
	}
	names := make([]string, len(f.fields))
	for i := range f.fields {
		names[i] = f.fields[i].Name
	}
	return earlier.afterDDL(col, name, names, kind)
}

func (f *finder) isInLog(ctx context.Context, at place, offset int64) (bool, error) {
	if f.log == nil {
		return false, nil
	}
	page, err := f.log.Fetch(ctx, at.topic, at.index, offset)
	return page.Intact > offset, err
}

// fromMovedRow looks at the row that the old key's delete left for the create of the new one.
func (f *filling) fromMovedRow(ctx context.Context, moveID, name string, kind gapKind) (col column, found bool, err error) {
	key := movedPrefix + moveID
	moved, err := getRow(ctx, f.get, key)
	if moved == nil || err != nil {
		return column{state: unknown}, false, err
	}
	if moved.absence != present {
		return column{}, kind == possibleNull || kind == suspectNull && moved.absence == absentSmall, nil
	}
	col, _ = moved.column(name, 0)
	if loaded, err := col.load(ctx, f.get, key); !loaded {
		return column{state: unknown}, false, err
	}
	return ofOldKey(f.afterDDL(moved, col, name, kind)), true, nil
}

// ofOldKey returns a column that was found under a row's old key. The object under the new one cannot have it.
func ofOldKey(col column) column {
	if col.state == inherited {
		col.state = unknown
	}
	return col
}

// fromTopic reads the topic's recent records, and if they do not tell, all of it.
func (f *filling) fromTopic(ctx context.Context, name string, kind gapKind) (column, error) {
	if f.log == nil {
		return column{state: inherited}, nil
	}
	h, err := f.historyOf(ctx, f.message().Topic)
	if err != nil {
		return column{}, err
	}
	s := search{history: h, asker: f, name: name, kind: kind}
	col, err := s.run(ctx)
	if err == nil && col.state == inherited && !h.whole && kind != possibleNull && !f.isOvertaken(kind) {
		if err := h.widen(ctx); err != nil {
			return col, err
		}
		col, err = s.run(ctx)
	}
	if s.moved {
		col = ofOldKey(col)
	}
	f.redelivered = f.redelivered || s.redelivered && col.state != known
	return col, err
}

// isOvertaken reports whether the state shows that the key has a later record, which is done.
func (f *filling) isOvertaken(kind gapKind) bool {
	m := f.message()
	switch {
	case f.hypothetical || f.key == "":
		return false
	case f.kept == nil: // a record with a placeholder leaves a row, so a later one has removed it
		return kind == placeholderGap && m.Offset < f.cp.Reached
	case !f.kept.belongsTo(f.owner):
		return false
	case f.kept.partition == m.Partition:
		return f.kept.offset > m.Offset || f.kept.isLaterInDatabase(f.event.LSN())
	default:
		return f.kept.time > f.row.time
	}
}

// fromStore is the last resort for a value that no record in the topic has changed.
func (f *filling) fromStore(ctx context.Context, name string, kind gapKind) (column, error) {
	if f.Stored == nil || !f.cp.StoreCurrent || f.otherKey != "" || f.isOvertaken(kind) {
		return column{state: inherited}, nil
	}
	v, found, err := f.Stored(ctx, f.record, name)
	if err != nil || !found || f.Placeholder.Is(v) || v.IsNull() && kind == placeholderGap {
		return column{state: inherited}, err
	}
	f.hadGaps = true
	return column{value: v, mayComeAsNull: kind == suspectNull && !v.IsNull() && mayComeAsNull([]record.Field{{Value: v}}, v)}, nil
}

// judge decides what becomes of a record with a gap that is still open.
func (f *filling) judge(ctx context.Context, isLive bool) error {
	kind := suspectNull
	if f.missing != nil {
		kind = placeholderGap
	}
	superseded := f.redelivered || f.isOvertaken(kind) && !f.staysUnknown()
	if !superseded && isLive && f.LookAhead && f.log != nil && f.key != "" {
		var err error
		superseded, err = f.isReplacedLater(ctx)
		if err != nil {
			return transient(fmt.Errorf("looking for a later version of the row: %w", err))
		}
	}
	switch {
	case superseded:
		f.outcome = Superseded
	case f.missing != nil:
		f.refusal = badColumn(f.missing, "the change event leaves this unchanged column out, and neither the row state nor the topic has its value. "+waysOut)
	default:
		f.refusal = badColumn(f.ambiguous, "the change event has null, which Debezium sends for a large value of this type both when it is unchanged and when it is set to NULL. "+
			waysOut+". If such columns are never set to NULL, set "+NullKey+"="+string(NullIsUnchanged)+"; with the post-processor, set it to "+string(NullIsNull))
	}
	return nil
}

const waysOut = "Set REPLICA IDENTITY FULL on the table, or use Debezium's reselect post-processor, and take a new snapshot of the row"

func badColumn(names []string, cause string) error {
	if len(names) > 1 {
		cause += " (likewise: " + strings.Join(names[1:], ", ") + ")"
	}
	return connector.BadRecord.Mark(record.InField(names[0], errors.New(cause)))
}

// staysUnknown reports whether the key's later records, up to the kept one, are no better off than this one.
func (f *filling) staysUnknown() bool {
	if f.kept == nil {
		return false
	}
	for _, col := range f.kept.columns {
		if col.state != known && col.since <= f.row.offset {
			return true
		}
	}
	return false
}

func (f *filling) isReplacedLater(ctx context.Context) (bool, error) {
	h, err := f.historyOf(ctx, f.message().Topic)
	if err != nil {
		return false, err
	}
	return h.replacesLater(ctx, f.change, slices.Concat(f.missing, f.ambiguous))
}

func (f *finder) close() {
	for topic, h := range f.histories {
		h.close()
		delete(f.histories, topic)
	}
}
