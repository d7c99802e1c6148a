package wholerow

import (
	"slices"

	"vecsink/internal/pipeline/debezium"
	"vecsink/record"
)

// A gapKind says how a column of a change may fail to carry its value. For some types, such as vectors,
// Debezium has no placeholder. It sends null for an unchanged value of those, as it does for a real NULL.
type gapKind uint8

const (
	noGap gapKind = iota
	// placeholderGap is Debezium's placeholder, and so certainly a gap.
	placeholderGap
	// suspectNull is a null in an update, in a column whose type is known to have no placeholder.
	// It counts as NULL only if the earlier value is known to have been null or small.
	suspectNull
	// likelyNull is a null where the column's type, or the kind of change, is not known.
	// It counts as NULL unless the earlier value is known to have been a large one of such a type.
	likelyNull
)

// gapIn classifies one of the change's fields.
func (cfg *Config) gapIn(c *change, f *record.Field) gapKind {
	if !f.Value.IsNull() {
		if c.placeholders > 0 && cfg.Placeholder.Is(f.Value) {
			return placeholderGap
		}
		return noGap
	}
	if !cfg.nullsMayBeGaps(c) {
		return noGap
	}
	before, _ := c.event.Before.Get(f.Name)
	schema := f.Value.Schema()
	lacksPlaceholder := debezium.TypeLacksPlaceholder(schema) || schema == nil && slices.Contains(cfg.VectorColumns, f.Name)
	switch {
	case !before.IsNull(): // Debezium would have copied an unchanged value from the old row
		return noGap
	case lacksPlaceholder && c.isEvent() && c.event.Before.IsNull():
		return suspectNull
	case lacksPlaceholder || schema == nil || schema.Type == record.TypeStruct:
		return likelyNull
	default:
		return noGap
	}
}

// nullsMayBeGaps reports whether the change may be an update from PostgreSQL.
func (cfg *Config) nullsMayBeGaps(c *change) bool {
	if cfg.Nulls == NullIsNull || cfg.Placeholder == nil || c.database != debezium.PostgreSQL && c.database != "" {
		return false
	}
	if !c.isEvent() {
		return c.fromDebezium || c.tracked || c.placeholders > 0
	}
	_, changesKey := record.LastHeader(c.record.Headers, debezium.OldKeyHeader)
	return c.event.Op == debezium.Update || changesKey
}

// needsEarlierRow reports whether the change cannot go on until an earlier version of its row has been found.
func (cfg *Config) needsEarlierRow(c *change) bool {
	return c.placeholders > 0 || c.isEvent() && cfg.hasNull(c, suspectNull)
}

// hasNull reports whether the change has a null of that kind.
func (cfg *Config) hasNull(c *change, kind gapKind) bool {
	if !cfg.nullsMayBeGaps(c) {
		return false
	}
	for i := range c.fields {
		if c.fields[i].Value.IsNull() && cfg.gapIn(c, &c.fields[i]) == kind {
			return true
		}
	}
	return false
}

// hasNullIfTracked reports whether the change would have a likelyNull if its partition turned out to be tracked.
func (cfg *Config) hasNullIfTracked(c *change) bool {
	assumed := *c
	assumed.tracked = true
	return cfg.hasNull(&assumed, likelyNull)
}

// largeRowBytes is half the size from which PostgreSQL moves values out of a row. The margin is for
// columns that the events do not show. A row that is wrongly taken for small is found in the topic.
const largeRowBytes = 1000

func isLarge(fields []record.Field) bool {
	size := 0
	for i := range fields {
		size += fields[i].Value.Size()
	}
	return size >= largeRowBytes
}

// mayComeAsNull reports whether a later update may have null for v, one of the row's values, although v is unchanged.
// PostgreSQL moves the largest values out first, and only until the row fits.
func mayComeAsNull(row []record.Field, v record.Value) bool {
	if v.Kind() != record.KindList && v.Kind() != record.KindStruct || !debezium.LacksPlaceholder(v) {
		return false
	}
	const alwaysInline = 24
	size, withoutLarger := v.Size(), 0
	for i := range row {
		if other := row[i].Value.Size(); other <= size {
			withoutLarger += other
		}
	}
	return size > alwaysInline && withoutLarger >= largeRowBytes
}
