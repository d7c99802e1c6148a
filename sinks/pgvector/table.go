package pgvector

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/record"
)

// A role is what a column is for.
type role uint8

const (
	fieldRole role = iota
	idRole
	vectorRole
	textRole     // in a framework's layout
	metadataRole // in a framework's layout
)

// A column is a table's column as the catalog describes it.
type column struct {
	Name     string
	Declared string // its type, as users know it
	// Type has no length, because a cast to a length would cut text off silently. For a domain it is the base
	// type.
	Type      string
	Base      string // the catalog's name for Type, or for its items
	List      bool
	Modifier  int // the length, scale or dimensions, or -1
	Default   string
	Generated bool // and so never written
	Identity  bool
	Key       bool   // it is unique by itself
	Primary   bool   // and the primary key
	Index     string // the definition of its vector index

	role     role
	position int
	kind     *kind
	// automatic says that the server fills the column, as with a serial or a creation time.
	automatic bool
	fallback  record.Value // its default, if that is a constant
}

// A table is the schema of a table at one moment. It never changes once it is in use.
type table struct {
	name, sql        string
	exists           bool
	version          string // changes with its columns
	extension        string // the schema of pgvector, quoted; empty if the database lacks it
	vectorOID        uint32
	hasIterativeScan bool // pgvector is 0.8 or later

	columns            []*column
	byName             map[string]*column
	vectors            []string // the names of the vector columns
	id, text, metadata *column  // id is nil if no column can hold it; the others, outside a framework's layout
}

func (t *table) Name() string { return t.name }

func (t *table) Exists() bool { return t.exists }

// versionOf is an expression for the version of the relation c.
const versionOf = `(SELECT md5(string_agg(concat_ws(' ', attnum, attname, atttypid, atttypmod, atthasdef), ',' ORDER BY attnum))
	FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)`

// describe returns a table's description as JSON. $1 is the schema, $2 the table's name, and $3 the name to
// try if there is no such table.
const describe = `SELECT json_build_object('name', c.relname, 'version', ` + versionOf + `,
	'extension', e.extnamespace::regnamespace::text, 'iterates', e.extversion !~ '^0\.[0-7]\.',
	'vectoroid', (SELECT oid::int8 FROM pg_type WHERE typname = 'vector' AND typnamespace = e.extnamespace),
	'columns', (SELECT json_agg(json_build_object(
		'name', a.attname, 'declared', format_type(a.atttypid, a.atttypmod), 'type', format_type(b.oid, -1),
		'base', coalesce(item.typname, b.typname), 'list', item.oid IS NOT NULL,
		'modifier', CASE WHEN t.typtype = 'd' THEN t.typtypmod ELSE a.atttypmod END,
		'default', pg_get_expr(d.adbin, d.adrelid), 'generated', a.attgenerated <> '', 'identity', a.attidentity <> '',
		'key', k.is_primary IS NOT NULL, 'primary', k.is_primary,
		'index', (SELECT pg_get_indexdef(x.oid) FROM pg_depend p JOIN pg_class x ON x.oid = p.objid JOIN pg_am m ON m.oid = x.relam
			WHERE p.classid = 'pg_class'::regclass AND p.refobjid = c.oid AND p.refobjsubid = a.attnum
			AND m.amname IN ('hnsw', 'ivfflat', 'diskann') ORDER BY x.oid LIMIT 1)) ORDER BY a.attnum)
		FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
		JOIN pg_type b ON b.oid = CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.oid END
		LEFT JOIN pg_type item ON item.oid = b.typelem AND b.typcategory = 'A'
		LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
		CROSS JOIN LATERAL (SELECT bool_or(indisprimary) AS is_primary FROM pg_index WHERE indrelid = c.oid AND indisunique
			AND indimmediate AND indisvalid AND indnkeyatts = 1 AND indkey[0] = a.attnum AND indpred IS NULL) k
		WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped))
	FROM (SELECT) one LEFT JOIN pg_extension e ON e.extname = 'vector'
	LEFT JOIN (pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace) ON n.nspname = $1 AND c.relname IN ($2, $3)
	ORDER BY c.relname = $2 DESC LIMIT 1`

// constant matches the defaults that the catalog shows for a literal.
var constant = regexp.MustCompile(`^(?:(true|false|\d+(?:\.\d+)?)|'((?:[^']|'')*)'::[\w ."]+(?:\[\])?)$`)

// Describe implements [schema.Store]. A missing table has the columns that it would start with.
func (s *sink) Describe(ctx context.Context, collection string) (*table, error) {
	name, exact := identifier(collection), collection
	if !isName(exact) {
		exact = name
	}
	st := statement{sql: describe}
	st.text(s.namespace)
	st.text(exact)
	st.text(name)
	rows, err := s.query(ctx, st)
	if err != nil {
		return nil, fmt.Errorf("looking up the table %s: %w", name, err)
	}
	var found struct {
		Name, Version, Extension string
		VectorOID                uint32
		Iterates                 bool
		Columns                  []*column
	}
	if err := json.Unmarshal(rows[0][0], &found); err != nil {
		return nil, err
	}
	if found.Name == "" {
		found.Columns = s.framework.columns(s.idColumn)
	}
	t := s.newTable(cmp.Or(found.Name, name), found.Columns)
	t.exists, t.version = found.Name != "", found.Version
	t.extension, t.vectorOID, t.hasIterativeScan = found.Extension, found.VectorOID, found.Iterates
	return t, nil
}

func (s *sink) newTable(name string, columns []*column) *table {
	t := &table{name: name, sql: quote(s.namespace, name)}
	for _, c := range columns {
		t.add(c)
	}
	s.assignRoles(t)
	return t
}

func (t *table) add(c *column) {
	c.position = len(t.columns)
	c.kind = kindNamed(c.Base)
	if !c.List && (c.Base == "vector" || c.Base == "halfvec") {
		c.role = vectorRole
		t.vectors = append(t.vectors, c.Name)
	}
	c.automatic = c.Identity || c.Generated || c.Default != ""
	if parts := constant.FindStringSubmatch(c.Default); parts != nil && !c.Generated {
		c.fallback, c.automatic = c.parseConstant(parts[1] + strings.ReplaceAll(parts[2], "''", "'"))
	}
	if t.byName == nil {
		t.byName = map[string]*column{}
	}
	t.columns = append(t.columns, c)
	t.byName[c.Name] = c
}

func (s *sink) assignRoles(t *table) {
	for _, c := range t.columns {
		if c.Key && (c.Name == s.idColumn || s.idColumn == "" && c.Primary) && !c.List && !c.Generated {
			t.id, c.role = c, idRole
		}
	}
	if c := t.byName[s.framework.text]; c != nil && c.role == fieldRole {
		t.text, c.role = c, textRole
	}
	if c := t.byName[s.framework.metadata]; c != nil && c.role == fieldRole && c.kind == jsonKind {
		t.metadata, c.role = c, metadataRole
	}
}

// checkUsable says why rows cannot be written to the table.
func (s *sink) checkUsable(t *table) error {
	switch {
	case t.id == nil || !slices.Contains([]*kind{uuidKind, textKind, integerKind}, t.id.kind):
		return connector.Fatal.Mark(fmt.Errorf("the table %s needs a uuid, text or integer column for the ID, which is its primary key by itself "+
			"or is unique and named in %s", t.name, idColumnKey))
	case s.framework.metadata != "" && (t.text == nil || t.metadata == nil):
		return connector.Fatal.Mark(fmt.Errorf("the table %s lacks the text column %q or the JSON column %q of its %s; add them, or write to another table",
			t.name, s.framework.text, s.framework.metadata, layoutKey))
	default:
		return nil
	}
}

// find returns the column that a field goes into, or nil.
func (t *table) find(field string) *column {
	if c := t.byName[field]; c != nil && c.role == fieldRole {
		return c
	}
	if c := t.byName[t.columnName(field)]; c != nil && c.role == fieldRole {
		return c
	}
	return nil
}

// findVector returns the column that a vector goes into, or nil.
func (t *table) findVector(name string) *column {
	i := connector.FindVector(t.vectors, name, unnamedVector)
	if i < 0 {
		i = slices.Index(t.vectors, identifier(name))
	}
	if i < 0 {
		return nil
	}
	return t.byName[t.vectors[i]]
}

// versionCheck returns a query for the table's current version.
func (t *table) versionCheck() (st statement) {
	st.sql = "SELECT " + versionOf + " FROM (SELECT to_regclass(" + st.text(t.sql) + ") AS oid) c"
	return st
}
