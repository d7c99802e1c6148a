package wholerow

import (
	"slices"
	"strings"
	"time"

	"vecsink/internal/pipeline/debezium"
	"vecsink/record"
)

// A change is what one record does to its row.
type change struct {
	record *record.Record
	event  debezium.Event // zero for a record that is the row itself
	// fields is the row after the change, within the record. It is nil if there is none.
	fields []record.Field
	// deletes is for a delete event or a tombstone, and unreadable for a value that the converter refused.
	deletes, unreadable bool
	placeholders        int

	// The rest is set by identify.

	key   string // "" if the record names no row
	owner owner
	// otherKey is the row's key before a create, or after a delete, that changes it.
	otherKey string
}

// An owner tells apart rows that share a key within one topic. An empty part is unknown, and matches any.
type owner struct{ table, tenant, id string }

func (o owner) matches(other owner) bool {
	same := func(a, b string) bool { return a == b || a == "" || b == "" }
	return same(o.table, other.table) && same(o.tenant, other.tenant) && same(o.id, other.id)
}

func (c *change) isEvent() bool { return c.event.Op != "" }

func (c *change) message() *record.Message { return c.record.Origin }

// read is all that a stream which needs no row state pays, so it allocates nothing.
func (cfg *Config) read(r *record.Record, c *change) {
	*c = change{record: r, event: debezium.EventIn(r.Value)}
	row := r.Value
	if c.isEvent() {
		row = c.event.After
	}
	c.fields = row.Fields()
	r.HasAllFields = c.isUnwrappedRow()
	c.deletes = r.Value.IsNull() || c.event.Op == debezium.Delete
	if cfg.Placeholder == nil {
		return
	}
	for i := range c.fields {
		if cfg.Placeholder.Is(c.fields[i].Value) {
			c.placeholders++
		}
	}
}

// changeOf returns the identified change of a record that Config.Convert gave, with or without an error.
func (cfg *Config) changeOf(r *record.Record, unreadable bool) *change {
	c := &change{record: r, unreadable: true}
	if !unreadable {
		cfg.read(r, c)
	}
	cfg.identify(c)
	return c
}

func (cfg *Config) identify(c *change) {
	c.key = keyText(c.record.Key)
	if c.isEvent() {
		c.owner.table = c.event.Table()
	}
	if c.fields != nil {
		c.owner.tenant, c.owner.id = cfg.Identity(c.record.Headers, record.Struct(c.fields), c.isEvent())
	}
	if c.key == "" {
		c.key = c.owner.id
	} else if c.isEvent() { // its key names the row, whose other columns may change
		c.owner.id = ""
	}
	header := debezium.OldKeyHeader
	if c.deletes {
		header = debezium.NewKeyHeader
	}
	other, _ := record.LastHeader(c.record.Headers, header)
	c.otherKey = keyText(other)
}

// keyText is the same for a key in each format and under each schema, and for its copy in a header.
func keyText(key record.Value) string {
	if key.IsNull() {
		return ""
	}
	if strings.HasPrefix(key.Str(), "{") {
		if parsed, _, err := debezium.Payload(key.Bytes()); err == nil {
			key = parsed
		}
	}
	if key.Kind() != record.KindStruct {
		return "=" + asInHeader(key).Text()
	}
	if key.Len() == 1 { // a transform at the source may have taken the one field out of the key, but not out of the header
		return "=" + asInHeader(key.Fields()[0].Value).Text()
	}
	fields := slices.Clone(key.Fields())
	for i := range fields {
		fields[i].Value = asInHeader(fields[i].Value)
	}
	return "=" + record.Struct(fields).Text()
}

// asInHeader gives a date or time the one form that it can also have without its schema.
func asInHeader(v record.Value) record.Value {
	switch v.Kind() {
	case record.KindString:
		const shortest, longest = len("2006-01-02T15:04:05Z"), len("2006-01-02T15:04:05.999999999+07:00")
		if v.Len() >= shortest && v.Len() <= longest && v.Str()[10] == 'T' {
			if instant, err := time.Parse(time.RFC3339, v.Str()); err == nil {
				return record.Timestamp(instant)
			}
		}
	case record.KindDate, record.KindTime, record.KindTimestamp:
		if v.Schema() == nil || v.Schema().Logical != record.LogicalTimestampText {
			return record.Int(v.Ticks())
		}
	}
	return v
}

// connector returns the kind of database, or "" if the record does not say.
func (c *change) connector() string {
	if c.isEvent() {
		return c.event.Connector()
	}
	header, _ := record.LastHeader(c.record.Headers, debezium.ConnectorHeader)
	return header.Str()
}

// isUnwrappedRow reports whether the record is a table's row that Debezium has unwrapped. MongoDB's
// documents may lack any field, and so may an outbox's messages, which have the header "id".
func (c *change) isUnwrappedRow() bool {
	if c.isEvent() || len(c.record.Headers) == 0 {
		return false
	}
	_, fromOutbox := record.LastHeader(c.record.Headers, "id")
	return c.connector() != "" && c.connector() != "mongodb" && !fromOutbox
}

// isFromDebezium also knows a row that was unwrapped before it reached the topic.
func (c *change) isFromDebezium() bool {
	if c.isEvent() || c.connector() != "" {
		return true
	}
	s := c.record.Value.Schema()
	return s != nil && strings.HasSuffix(s.Name, ".Value")
}

// mayLaterHaveGaps reports whether the row is one that its database may leave columns out of.
func (c *change) mayLaterHaveGaps() bool {
	sendsWholeRows := []string{"mysql", "mariadb", "mongodb"}
	return c.isFromDebezium() && isLarge(c.fields) && !slices.Contains(sendsWholeRows, c.connector())
}

// showsFullIdentity reports whether the database logs whole rows, so that Debezium leaves nothing out.
func (c *change) showsFullIdentity() bool {
	return c.placeholders == 0 && c.connector() == "postgresql" && isLarge(c.event.Before.Fields())
}

// isPlainUpdate reports whether the event is an update without the old row, as under the default replica identity.
func (c *change) isPlainUpdate() bool {
	return c.event.Op == debezium.Update && c.event.Before.IsNull()
}

// A gapKind says how a column may fail to carry its value.
type gapKind uint8

const (
	noGap gapKind = iota
	// placeholderGap is certain.
	placeholderGap
	// suspectNull is a null in a column whose type has no placeholder. It needs proof to count as null.
	suspectNull
	// possibleNull is another null. It counts as null unless the earlier value was one that has no placeholder.
	possibleNull
)

// gapAt judges one of the row's fields.
func (cfg *Config) gapAt(c *change, f *record.Field) gapKind {
	if !f.Value.IsNull() {
		if c.placeholders > 0 && cfg.Placeholder.Is(f.Value) {
			return placeholderGap
		}
		return noGap
	}
	if !cfg.mayHideInNulls(c) {
		return noGap
	}
	before, _ := c.event.Before.Get(f.Name)
	schema := f.Value.Schema()
	lacks := debezium.TypeLacksPlaceholder(schema) || schema == nil && slices.Contains(cfg.VectorColumns, f.Name)
	switch {
	case !before.IsNull(): // Debezium would have copied it
		return noGap
	case lacks && c.isEvent() && c.event.Before.IsNull():
		return suspectNull
	case lacks || schema == nil || schema.Type == record.TypeStruct:
		return possibleNull
	default:
		return noGap
	}
}

// mayHideInNulls reports whether the record may be an update from PostgreSQL.
func (cfg *Config) mayHideInNulls(c *change) bool {
	if cfg.Nulls == NullIsNull || cfg.Placeholder == nil {
		return false
	}
	if !c.isEvent() {
		return c.connector() == "postgresql" || c.connector() == "" && c.isFromDebezium()
	}
	_, rekeyed := record.LastHeader(c.record.Headers, debezium.OldKeyHeader)
	return (c.event.Op == debezium.Update || rekeyed) && (c.connector() == "postgresql" || c.connector() == "")
}

// needsEarlierRow reports whether the record cannot go on without a look at its row's past.
func (cfg *Config) needsEarlierRow(c *change) bool {
	return c.placeholders > 0 || c.isEvent() && cfg.hasNull(c, suspectNull)
}

// hasNull reports whether the row has a null of that kind.
func (cfg *Config) hasNull(c *change, kind gapKind) bool {
	if !cfg.mayHideInNulls(c) {
		return false
	}
	for i := range c.fields {
		if c.fields[i].Value.IsNull() && cfg.gapAt(c, &c.fields[i]) == kind {
			return true
		}
	}
	return false
}

// largeRowBytes is half the size from which PostgreSQL moves values out of a row. The margin is
// for columns that the events do not show, and a row that is missed is found in the topic.
const largeRowBytes = 1000

func isLarge(fields []record.Field) bool {
	size := 0
	for i := range fields {
		size += fields[i].Value.Size()
	}
	return size >= largeRowBytes
}

// mayComeAsNull reports whether a later update may carry null for the field although it is unchanged.
// PostgreSQL moves the largest values out first, and only until the row fits.
func mayComeAsNull(fields []record.Field, v record.Value) bool {
	if v.Kind() != record.KindList && v.Kind() != record.KindStruct || !debezium.LacksPlaceholder(v) {
		return false
	}
	const alwaysInline = 24
	own, total := v.Size(), 0
	for i := range fields {
		if size := fields[i].Value.Size(); size <= own {
			total += size
		}
	}
	return own > alwaysInline && total >= largeRowBytes
}
