package elasticsearch

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"vecsink/connector"
	"vecsink/internal/objectid"
	"vecsink/record"
	"vecsink/sinks/internal/values"
)

const (
	// How old the knowledge of an index may be to accept a record, and to refuse one.
	trustFor  = 10 * time.Second
	refuseFor = time.Second
)

// A change is a document as its index takes it.
type change struct {
	index   *index
	members []byte             // the fields as JSON, without braces
	vectors []connector.Vector // named by their fields
	cleared []string           // the vector fields that a merge sets to null
	version int64              // or -1
}

// Prepare encodes the document, and creates its index and the mappings of its fields if need be.
func (s *sink) Prepare(ctx context.Context, doc *connector.Document) error {
	if doc.Tenant != "" {
		return connector.Fatal.Mark(s.CheckTenants())
	}
	name, err := s.indexName(doc.Collection)
	if err == nil {
		err = assignName(doc)
	}
	c := &change{}
	if err == nil {
		c.version, err = s.versionOf(doc)
	}
	if err != nil {
		return s.invalid.Mark(err)
	}
	doc.Collection, doc.Prepared, doc.Append = name, c, s.merges || c.version >= 0 // a later record need not supersede this one
	if doc.Delete {
		return nil
	}
	if slices.ContainsFunc(doc.Vectors, func(v connector.Vector) bool { return v.Name == s.vectorField }) {
		s.namesVector.Store(true)
	}
	fields, err := renamed(doc.Fields)
	if err != nil {
		return s.invalid.Mark(err)
	}
	c.members, err = encode(fields)
	if err != nil {
		return s.invalid.Mark(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.prepare(ctx, doc, fields, c); err != nil {
		return err
	}
	fitted, changed, err := c.index.mapping.fitDates(record.Struct(fields))
	if err != nil {
		return s.malformed.Mark(err)
	}
	if changed {
		c.members, err = encode(fitted.Fields())
	}
	return s.invalid.Mark(err)
}

func encode(fields []record.Field) ([]byte, error) {
	w := jx.GetWriter()
	defer jx.PutWriter(w)
	err := values.WriteMembers(w, fields)
	return slices.Clone(w.Buf), err
}

func (s *sink) versionOf(doc *connector.Document) (int64, error) {
	if s.versionHeader == "" || doc.Record == nil {
		return -1, nil
	}
	header, _ := record.LastHeader(doc.Record.Headers, s.versionHeader)
	version, err := strconv.ParseInt(objectid.KeyText(header), 10, 64)
	if err != nil || version < 0 {
		return 0, fmt.Errorf("the header %q, which %s names, is missing or is not a whole number from 0", s.versionHeader, versionKey)
	}
	return version, nil
}

func renamed(fields []record.Field) ([]record.Field, error) {
	for i := range fields {
		if name := fieldName(fields[i].Name); name != fields[i].Name {
			if record.Index(fields, name) >= 0 {
				return nil, fmt.Errorf("the fields %q and %q would both be %[2]q; rename one with the ReplaceField$Value transform", fields[i].Name, name)
			}
			fields = slices.Clone(fields)
			fields[i].Name = name
		}
	}
	return fields, nil
}

// prepare needs s.mu.
func (s *sink) prepare(ctx context.Context, doc *connector.Document, fields []record.Field, c *change) error {
	var refused error // of the last change, which may have lost a race with another task
	for maxAge, changes := trustFor, 0; ; {
		x, err := s.index(ctx, doc.Collection, maxAge)
		if err != nil {
			return err
		}
		added, err := s.fit(x, doc, fields, c)
		switch {
		case err == nil && added == nil && x.exists:
			return nil
		case maxAge > refuseFor:
			maxAge = refuseFor
			continue
		case err != nil:
			return err
		case changes == 3 && refused != nil:
			return s.malformed.Mark(refused)
		case changes == 3:
			return fmt.Errorf("the index %s does not show the changes made to it yet", x.name)
		}
		changes, maxAge = changes+1, 0
		knn := s.isOpenSearch && (s.expectsVectors || len(doc.Vectors) > 0)
		switch {
		case s.config.Host.DryRun:
			s.indexes[x.name] = x.pretend(added, knn)
		case !x.exists:
			err = s.create(ctx, x, knn)
		default:
			err = s.call(ctx, http.MethodPut, "/"+url.PathEscape(x.written)+"/_mapping", added, nil)
			if r := refusalOf(err); isDocumentsFault(r.status, &r.cause) {
				if strings.Contains(r.cause.Reason, "No handler for type") {
					return connector.Fatal.Mark(fmt.Errorf("vectors need Elasticsearch 8, or OpenSearch with its k-NN plugin: %w", err))
				}
				refused, err = err, nil
			}
		}
		if err != nil {
			return err
		}
	}
}

// pretend returns the index as a change would leave it.
func (x *index) pretend(added *mapping, knn bool) *index {
	const never = 100 * 365 * 24 * time.Hour
	grown := *x
	grown.exists, grown.read, grown.knn = true, time.Now().Add(never), x.knn || !x.exists && knn
	if x.exists {
		grown.setMapping(x.mapping.with(added))
	}
	return &grown
}

// fit completes c, and returns the mappings that the index needs first, or nil.
func (s *sink) fit(x *index, doc *connector.Document, fields []record.Field, c *change) (added *mapping, err error) {
	if !x.exists && !s.autoCreate {
		return nil, connector.Fatal.Mark(fmt.Errorf("the index %s does not exist; create it, or set %s=true", x.name, connector.AutoCreate.Name))
	}
	if !doc.Positional { // an ID from a record's position is never written again, so such a log may roll over
		if err := x.checkSingle(); err != nil {
			return nil, err
		}
	}
	schemaless := s.schemaless.all || doc.Record != nil && s.schemaless.has(doc.Record.Topic) || x.mapping.Templates != nil
	frozen := !s.autoEvolve && len(x.mapping.Properties) > 0
	if !schemaless || frozen {
		added = x.mapping.plan(fields)
	}
	if added != nil && frozen {
		var first string
		added.walk("", func(path string, _ *mapping) { first = path })
		return nil, s.malformed.Mark(fmt.Errorf("the index %s has no field %q; add it, drop the field, or set %s=true", x.name, first, connector.AutoEvolve.Name))
	}
	c.index, c.vectors, c.cleared = x, nil, nil
	for _, name := range doc.NullVectors {
		if path := s.vectorPath(x, name); s.merges && slices.Contains(x.vectors, path) && record.Index(fields, path) < 0 {
			c.cleared = append(c.cleared, path)
		}
	}
	for _, v := range doc.Vectors {
		v.Name = s.vectorPath(x, v.Name)
		switch m := x.mapping.find(v.Name); {
		case v.Dense == nil:
			err = fmt.Errorf("the vector %q is sparse or a multi-vector, and this sink stores dense ones only", v.Name)
		case m != nil && !m.isVector() || record.Index(fields, v.Name) >= 0 || slices.ContainsFunc(c.vectors, func(other connector.Vector) bool { return other.Name == v.Name }):
			err = fmt.Errorf("the vector's field %q is taken by something else; choose another with %s or vector.fields", v.Name, vectorFieldKey)
		case m == nil && frozen && (len(x.vectors) > 0 || !s.autoCreate):
			err = fmt.Errorf("the index %s has no vector field %q; add it, or set %s=true", x.name, v.Name, connector.AutoEvolve.Name)
		case m == nil:
			if err := s.server.check(storingVectors); err != nil {
				return nil, err
			}
			added = added.with(&mapping{Properties: map[string]*mapping{v.Name: s.vectorMapping(x, len(v.Dense))}})
		case m.dimensions() > 0 && m.dimensions() != len(v.Dense):
			err = fmt.Errorf("%w: it has %d dimensions, and the field %q has %d", connector.ErrDimensions, len(v.Dense), v.Name, m.dimensions())
		}
		if err != nil {
			return nil, s.malformed.Mark(err)
		}
		c.vectors = append(c.vectors, v)
	}
	return added, nil
}
