package wholerow

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/record"
)

// A stateView is the row state as a tracker or a reader sees it.
type stateView interface {
	getter
	// sync brings the view up to date with other workers' writes.
	sync(context.Context) error
	// checkpoint returns a partition's checkpoint, if the row state follows that partition.
	checkpoint(context.Context, topicPartition) (cp checkpoint, found bool, err error)
	// indexStart returns the offset at which a new topic index begins in a partition.
	indexStart(context.Context, topicPartition) (int64, error)
}

// A filler has the sources from which gaps are filled. It is for one goroutine.
type filler struct {
	*Config
	view stateView
	log  Log // nil if the topics cannot be read again
	// readsSamples says that the records are in no topic. They count as coming after all that the state has.
	readsSamples bool

	indexes map[string]*topicIndex // by topic
}

// A gap is one column of a change whose value must be looked up.
type gap struct {
	name  string
	index int // among the change's fields
	kind  gapKind
}

// A fill is the work of making one change whole.
type fill struct {
	*filler
	*change
	rowKey string
	// saved is the key's row in the state, or nil.
	saved *row
	// isNext says that the state has all records before this one and not this one. So saved,
	// or the lack of it, is how the row stood just before the change.
	isNext bool
	// catchingUp says that the record is read only to bring the state up to date. Its outcome
	// does not matter, and the sink may hold any later version of the row.
	catchingUp bool
	cp         checkpoint

	// The rest is the result.

	row *row
	// hadGaps says that the row is not simply the record's, or took a search to confirm. Such a row is always saved.
	hadGaps bool
	// stateLackedRow says that the topic had a value which the state should have had.
	stateLackedRow bool
	// savedValueIsGone says that a saved row refers to a value that has been replaced or removed.
	savedValueIsGone bool
	// addedBytes is how much larger the record has become.
	addedBytes int

	missing   []string // the columns whose placeholder could not be filled
	ambiguous []string // the columns whose null may stand for an unchanged value
	// redelivered says that one of those is in an event that Debezium has sent again, after later ones.
	redelivered bool

	outcome   Outcome
	badRecord error
}

// run makes the change's row and decides the outcome. It leaves the record alone,
// and its error is never the record's fault.
func (f *fill) run(ctx context.Context) error {
	f.row = newRow(f.change)
	f.row.columns = make([]column, len(f.fields))
	for i := range f.fields {
		field, col := &f.fields[i], &f.row.columns[i]
		*col = column{name: field.Name, since: f.row.offset, value: field.Value}
		kind := f.gapIn(f.change, field)
		if kind == noGap {
			col.mayComeAsNull = mayComeAsNull(f.fields, field.Value)
			continue
		}
		earlier, err := f.lookUp(ctx, gap{field.Name, i, kind})
		if err != nil {
			return transient(fmt.Errorf("finding the unchanged column %q: %w", field.Name, err))
		}
		f.resolve(col, earlier, kind)
	}
	if f.missing == nil && f.ambiguous == nil {
		return nil
	}
	return f.skipOrRefuse(ctx)
}

// updateRecord puts the values that run has found into the record.
func (f *fill) updateRecord() {
	if f.hadGaps {
		for i := range f.fields {
			f.fields[i].Value = f.row.columns[i].value
		}
	}
}

// resolve decides a gap's column, which starts as the record has it, by what the column was before.
func (f *fill) resolve(col *column, earlier column, kind gapKind) {
	if earlier.state == known && !sameType(earlier.value, col.value) {
		earlier.state = unknown
	}
	mayBeUnchanged := kind == placeholderGap || earlier.mayComeAsNull || kind == suspectNull && earlier.state != known
	if !mayBeUnchanged { // it is a real NULL
		if earlier.state == known && earlier.value.IsNull() && earlier.underOwnKey {
			col.since = earlier.since
		}
		return
	}
	f.hadGaps = true
	if earlier.underOwnKey {
		col.since = earlier.since
	}
	if earlier.state == known {
		f.carryOver(col, earlier)
	} else {
		col.state, col.mayComeAsNull = earlier.state, kind != placeholderGap
	}
	switch {
	case kind == placeholderGap && earlier.state != known:
		f.missing = append(f.missing, col.name)
	case kind != placeholderGap && (earlier.state != known || f.Nulls != NullIsUnchanged):
		// The state still keeps a known value, in case the user then says that such nulls mean "unchanged".
		f.ambiguous = append(f.ambiguous, col.name)
	}
}

// carryOver gives the column its earlier value.
func (f *fill) carryOver(col *column, earlier column) {
	if schema := col.value.Schema(); schema != nil {
		earlier.value = earlier.value.WithSchema(schema)
	}
	col.value, col.mayComeAsNull = earlier.value, earlier.mayComeAsNull
	if earlier.underOwnKey {
		col.parts = earlier.parts
	}
	f.addedBytes += col.value.Size()
}

// skipOrRefuse decides the outcome of a record with a gap that could not be filled.
func (f *fill) skipOrRefuse(ctx context.Context) error {
	superseded, err := f.isSuperseded(ctx)
	switch {
	case err != nil:
		return transient(fmt.Errorf("looking for a later version of the row: %w", err))
	case superseded:
		f.outcome = Superseded
	case f.missing != nil:
		f.badRecord = badColumns(f.missing, "the change event leaves this unchanged column out, and neither the row state nor the topic has its value. "+waysOut)
	default:
		f.badRecord = badColumns(f.ambiguous, "the change event has null, which Debezium sends for a large value of this type both when it is unchanged and when it is set to NULL. "+
			waysOut+". If such columns are never set to NULL, set "+NullKey+"="+string(NullIsUnchanged)+"; with the post-processor, set it to "+string(NullIsNull))
	}
	return nil
}

const waysOut = "Set REPLICA IDENTITY FULL on the table, or use Debezium's reselect post-processor, and take a new snapshot of the row"

func badColumns(names []string, cause string) error {
	if len(names) > 1 {
		cause += " (likewise: " + strings.Join(names[1:], ", ") + ")"
	}
	return connector.BadRecord.Mark(record.InField(names[0], errors.New(cause)))
}

// isSuperseded reports whether a later record gives the whole row, or deletes it.
func (f *fill) isSuperseded(ctx context.Context) (bool, error) {
	kind := suspectNull
	if f.missing != nil {
		kind = placeholderGap
	}
	if f.redelivered || f.stateHasLaterRecord(kind) && !f.savedRowHasSameGap() {
		return true, nil
	}
	if f.catchingUp || !f.LookAhead || f.log == nil || f.key == "" {
		return false, nil
	}
	index, err := f.indexOf(ctx, f.message().Topic)
	if err != nil {
		return false, err
	}
	return index.hasReplacement(ctx, f.change, slices.Concat(f.missing, f.ambiguous), math.MaxInt64)
}

// stateHasLaterRecord reports whether the state shows that a later record of the key is finished.
func (f *fill) stateHasLaterRecord(kind gapKind) bool {
	m := f.message()
	switch {
	case f.readsSamples || f.key == "":
		return false
	case f.saved == nil: // a record with a placeholder always saves its row, so a later one has removed it
		return kind == placeholderGap && m.Offset < f.cp.Reached
	case f.savedValueIsGone && m.Offset >= f.cp.Covered && m.Offset < f.cp.Reached: // that record's write was cut short
		return true
	case !f.saved.identity.matches(f.identity):
		return false
	case f.saved.partition == m.Partition:
		return f.saved.offset > m.Offset || f.saved.isLaterThanLSN(f.event.LSN())
	default:
		return f.saved.time > f.row.time
	}
}

// savedRowHasSameGap reports whether a column has been unknown from this record up to the saved row.
// Then the records in between were refused too, and replace nothing.
func (f *fill) savedRowHasSameGap() bool {
	return f.saved != nil && slices.ContainsFunc(f.saved.columns, func(col column) bool {
		return col.state != known && col.since <= f.row.offset
	})
}
