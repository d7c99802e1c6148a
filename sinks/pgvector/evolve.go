package pgvector

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/schema"
	"vecsink/record"
	"vecsink/sinks/internal/values"
)

const (
	// maxColumns stops a map with endless keys from using up PostgreSQL's 1,600 columns. Dropped columns still
	// count against those.
	maxColumns = 1000
	// pgvector's limits on the dimensions of a column, of an index, and of an index in half precision.
	maxDimensions, maxIndexed, maxHalfIndexed = 16000, 2000, 4000
)

// declared maps catalog names of types to their usual SQL spelling.
var declared = map[string]string{
	"bool": "boolean", "int8": "bigint", "float8": "double precision", "timestamptz": "timestamp with time zone", "timetz": "time with time zone",
}

func newColumn(name, base string, list bool) *column {
	c := &column{Name: name, Base: base, List: list, Modifier: -1, Type: cmp.Or(declared[base], base)}
	if list {
		c.Type += "[]"
	}
	c.Declared = c.Type
	return c
}

// columnFor returns the column to create for a value, or nil if no type can be inferred.
func columnFor(name string, v record.Value) *column {
	base, list := baseOf(v), values.KindOf(v) == record.KindList
	if list {
		base = ""
		for _, item := range values.Samples(v) {
			if next := baseOf(item); base == "" {
				base = next
			} else if next != "" && next != base {
				base = "jsonb"
			}
		}
	}
	if base == "" {
		return nil
	}
	if list && base == "jsonb" { // one document, unless each item is declared to be one
		list = v.Schema() != nil && v.Schema().Elem != nil && v.Schema().Elem.Name == values.JSONType
	}
	return newColumn(name, base, list)
}

var bases = map[record.Kind]string{
	record.KindBool: "bool", record.KindInt: "int8", record.KindFloat: "float8", record.KindDecimal: "numeric", record.KindString: "text",
	record.KindBytes: "bytea", record.KindDate: "date", record.KindTimestamp: "timestamptz", record.KindList: "jsonb", record.KindStruct: "jsonb",
	record.KindTime: "text", // MySQL's may be past 24 hours
}

func baseOf(v record.Value) string {
	switch {
	case v.IsNumber() && v.Schema() == nil:
		return "numeric" // the next JSON number may have a fraction, or 64 bits
	case values.IsUUID(v):
		return "uuid"
	case values.TypeName(v) == values.JSONType:
		return "jsonb"
	case values.IsDuration(v):
		return "interval"
	case values.IsZonedTime(v):
		return "timetz"
	default:
		return bases[values.KindOf(v)]
	}
}

func vectorColumn(v connector.Vector) (*column, error) {
	name := cmp.Or(v.Name, unnamedVector)
	switch {
	case !isName(name) || slices.Contains(systemColumns, name):
		return nil, fmt.Errorf("the vector's name %q cannot be a column's; choose another in vector.fields", name)
	case len(v.Dense) > maxDimensions:
		return nil, fmt.Errorf("%w: it has %d dimensions, and pgvector takes %d", connector.ErrDimensions, len(v.Dense), maxDimensions)
	}
	c := newColumn(strings.Clone(name), "vector", false)
	c.Modifier = len(v.Dense)
	c.Declared = fmt.Sprintf("vector(%d)", len(v.Dense))
	return c, nil
}

// with returns the table as it is once it has the columns too.
func (t *table) with(added []*column) (*table, error) {
	if len(t.columns)+len(added) > maxColumns {
		return nil, fmt.Errorf("the table would have %d columns, and vecsink adds none past %d; put fields whose names are data into an object",
			len(t.columns)+len(added), maxColumns)
	}
	wanted := *t
	wanted.exists = true
	wanted.columns = slices.Clip(t.columns)
	wanted.vectors = slices.Clip(t.vectors)
	wanted.byName = maps.Clone(t.byName)
	for _, c := range added {
		if other := wanted.byName[c.Name]; other == nil {
			wanted.add(c)
		} else if other.role != fieldRole || c.Base == "vector" {
			return nil, fmt.Errorf("the %s column %q is taken; rename the field or the vector", other.Declared, c.Name)
		}
	}
	return &wanted, nil
}

// Apply implements [schema.Store].
func (s *sink) Apply(ctx context.Context, t, wanted *table) error {
	added := wanted.columns
	if t.exists {
		added = added[len(t.columns):]
	}
	err := s.transact(ctx, func(run runner) error {
		// Readers queue behind an ALTER that waits for its lock, so it does not wait long.
		results, err := run(statement{sql: "SELECT pg_advisory_xact_lock(hashtext('vecsink tables')), set_config('lock_timeout', '10s', true)"}, t.versionCheck())
		if err != nil {
			return err
		}
		if string(lastRows(results)[0][0]) != t.version {
			return schema.ErrConflict
		}
		extension := t.extension
		if extension == "" && len(wanted.vectors) > 0 {
			results, err := run(statement{sql: "CREATE EXTENSION IF NOT EXISTS vector"}, statement{sql: "SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'vector'"})
			if err != nil {
				return fmt.Errorf("the database lacks pgvector, so have its administrator run CREATE EXTENSION vector: %w", err)
			}
			extension = string(lastRows(results)[0][0])
		}
		_, err = run(s.definitions(t, added, extension)...)
		return err
	})
	if connector.IsRecordsFault(err) { // the record was known to fit
		err = connector.Transient.Mark(err)
	}
	if err != nil {
		return fmt.Errorf("creating or extending the table %s: %w", t.name, err)
	}
	return nil
}

func (s *sink) definitions(t *table, added []*column, extension string) []statement {
	var columns []string
	var indexes []statement
	for _, c := range added {
		switch name := quote(c.Name); c.role {
		case idRole:
			columns = append(columns, name+" uuid PRIMARY KEY")
		case vectorRole:
			columns = append(columns, name+" "+extension+"."+c.Declared)
			indexes = append(indexes, s.indexFor(t, c, extension)...)
		default:
			columns = append(columns, name+" "+c.Declared)
		}
	}
	sql := "CREATE TABLE " + t.sql + " (" + strings.Join(columns, ", ") + ")"
	if t.exists {
		sql = "ALTER TABLE " + t.sql + " ADD " + strings.Join(columns, ", ADD ")
	}
	return append([]statement{{sql: sql}}, indexes...)
}

func (s *sink) indexFor(t *table, c *column, extension string) []statement {
	indexed := quote(c.Name) + " " + extension + ".vector"
	switch {
	case !s.indexed:
		return nil
	case c.Modifier > maxHalfIndexed:
		s.config.Host.Log.Warn("pgvector cannot index a vector this long, so searches read the whole table", "table", t.name, "dimensions", c.Modifier, "limit", maxHalfIndexed)
		return nil
	case c.Modifier > maxIndexed:
		indexed = "(" + c.halved(quote(c.Name), extension) + ") " + extension + ".halfvec"
	}
	name := "" // the server finds a free one
	if s.framework.indexName != nil && c.Name == unnamedVector {
		name = quote(identifier(s.framework.indexName(t.name)))
	}
	return []statement{{sql: "CREATE INDEX " + name + " ON " + t.sql + " USING hnsw (" + indexed + s.metric.class + ")"}}
}

// halved returns an expression for a vector of the column in half precision.
func (c *column) halved(vector, extension string) string {
	return fmt.Sprintf("%s::%s.halfvec(%d)", vector, extension, c.Modifier)
}
