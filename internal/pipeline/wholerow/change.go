package wholerow

import (
	"context"
	"slices"

	"vecsink/connector"
	"vecsink/internal/pipeline/debezium"
	"vecsink/record"
)

// A change is what one record does to its row.
type change struct {
	record *record.Record
	event  debezium.Event // zero if the record's value is the row itself
	// fields is the row after the change, or nil if there is none. It points into the record.
	fields []record.Field
	// deletes is set for a delete event or a tombstone, and unreadable for a value that the converter refused.
	deletes, unreadable bool
	placeholders        int

	// database is Debezium's name for the kind of database, or "" if the record does not say.
	database     string
	fromDebezium bool
	// tracked says that the record's partition needs the row state. So its records come from
	// Debezium, even those that were unwrapped and stripped of every sign of that.
	tracked bool

	// The rest is set by identify.

	key      string // "" if the record names no row
	identity rowIdentity
	// otherKey is set for the two halves of a key change. A create has the old key here, and a delete the new one.
	otherKey string
}

// A rowIdentity tells apart rows that share a key within one topic. An empty part is unknown, and matches any.
type rowIdentity struct{ table, tenant, id string }

func (a rowIdentity) matches(b rowIdentity) bool {
	same := func(x, y string) bool { return x == y || x == "" || y == "" }
	return same(a.table, b.table) && same(a.tenant, b.tenant) && same(a.id, b.id)
}

func (c *change) isEvent() bool { return c.event.Op != "" }

func (c *change) message() *record.Message { return c.record.Origin }

// parse makes c the record's change. It is all that a stream without row state pays, so it allocates nothing.
func (cfg *Config) parse(r *record.Record, c *change) {
	*c = change{record: r, event: debezium.EventIn(r.Value)}
	c.deletes = r.Value.IsNull() || c.event.Op == debezium.Delete
	if c.isEvent() {
		c.fields, c.database, c.fromDebezium = c.event.After.Fields(), c.event.Connector(), true
	} else {
		c.fields, c.database = r.Value.Fields(), debezium.ConnectorOf(r.Headers)
		c.fromDebezium = c.database != "" || cfg.AllFromDebezium || debezium.LooksUnwrapped(r)
	}
	r.HasAllFields = c.database != "" && c.isUnwrappedRow() // only the header rules MongoDB out
	if cfg.Placeholder == nil {
		return
	}
	for i := range c.fields {
		if cfg.Placeholder.Is(c.fields[i].Value) {
			c.placeholders++
		}
	}
}

// identify finds out which row the change is about.
func (cfg *Config) identify(c *change) {
	c.key = debezium.KeyText(c.record.Key)
	if c.isEvent() {
		c.identity.table = c.event.Table()
	}
	if c.fields != nil {
		c.identity.tenant, c.identity.id = cfg.Identity(c.record.Headers, record.Struct(c.fields), c.isEvent())
	}
	if c.key == "" {
		c.key = c.identity.id
	} else if c.isEvent() {
		c.identity.id = "" // the key names the row, and an update may change any other column
	}
	header := debezium.OldKeyHeader
	if c.deletes {
		header = debezium.NewKeyHeader
	}
	other, _ := record.LastHeader(c.record.Headers, header)
	c.otherKey = debezium.KeyText(other)
}

// readChange converts a message that was read again from the topic. A bad record is an unreadable change, not an error.
func (cfg *Config) readChange(ctx context.Context, m *record.Message) (*change, error) {
	r, err := cfg.Convert(ctx, m)
	if err != nil && !connector.IsRecordsFault(err) {
		return nil, err
	}
	c := &change{record: &r, unreadable: true}
	if err == nil {
		cfg.parse(&r, c)
	}
	cfg.identify(c)
	return c, nil
}

// markAmbiguous is the last step for a record whose row is whole.
func (cfg *Config) markAmbiguous(c *change) {
	if c.isEvent() || c.isUnwrappedRow() {
		cfg.Assumptions.MarkAmbiguous(c.fields, c.database)
	}
}

// isUnwrappedRow reports whether the record is a table's row that Debezium has unwrapped. MongoDB's
// documents are not, as they may lack any field. Nor are an outbox's messages, which have the header "id".
func (c *change) isUnwrappedRow() bool {
	if c.isEvent() || !c.fromDebezium || c.database == debezium.MongoDB {
		return false
	}
	_, fromOutbox := record.LastHeader(c.record.Headers, "id")
	return !fromOutbox
}

// mayLaterHaveGaps reports whether the database may leave columns out of this row's later events.
func (c *change) mayLaterHaveGaps() bool {
	sendsWholeRows := []string{debezium.MySQL, debezium.MariaDB, debezium.MongoDB}
	return c.fromDebezium && isLarge(c.fields) && !slices.Contains(sendsWholeRows, c.database)
}

// showsFullIdentity reports whether the event shows that its table has REPLICA IDENTITY FULL, so that Debezium leaves nothing out.
func (c *change) showsFullIdentity() bool {
	return c.placeholders == 0 && c.database == debezium.PostgreSQL && isLarge(c.event.Before.Fields())
}

// showsDefaultIdentity reports whether the event is an update without the old row, as under the default replica identity.
func (c *change) showsDefaultIdentity() bool {
	return c.event.Op == debezium.Update && c.event.Before.IsNull()
}
