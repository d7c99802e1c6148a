package elasticsearch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-faster/jx"

	"vecsink/connector"
	"vecsink/internal/jsonvalue"
	"vecsink/record"
)

// pageSize is how many documents are asked for at a time.
const pageSize = 500

// A stored is a document as the server returns it.
type stored struct {
	ID     string          `json:"_id"`
	Score  float64         `json:"_score"`
	Source json.RawMessage `json:"_source"`
	Found  bool
	Error  cause
}

func (s *sink) Property(_, field string) string { return fieldName(field) }

// lookup returns the index as it is now, or nil if there is none.
func (s *sink) lookup(ctx context.Context, collection string) (*index, error) {
	name, err := s.indexName(collection)
	if err != nil {
		return nil, connector.BadRecord.Mark(err)
	}
	x, err := s.Describe(ctx, name)
	if err != nil || !x.exists {
		return nil, err
	}
	return x, nil
}

// sourceFields names the vectors, as Elasticsearch leaves them out otherwise from 9.2 on.
func (x *index) sourceFields() []string { return append([]string{"*"}, x.vectors...) }

func (s *sink) decode(x *index, id string, source []byte) (o connector.Object, err error) {
	o = connector.Object{Collection: x.name, ID: id}
	if source == nil {
		return o, connector.Fatal.Mark(fmt.Errorf("the index %s keeps no _source, so its documents cannot be read back", x.name))
	}
	v, err := (&jsonvalue.Decoder{LongNumbers: true}).Decode(source)
	if err != nil {
		return o, connector.Fatal.Mark(fmt.Errorf("the document %q of %s: %w", id, x.name, err))
	}
	o.Fields = v.Fields()
	for _, path := range x.vectors {
		value, _ := record.Struct(o.Fields).Lookup(path)
		if dense, err := value.Vector(); err == nil {
			_, o.Fields = record.Take(o.Fields, path)
			o.Vectors = append(o.Vectors, connector.Vector{Name: s.defaultVector.VectorName(path), Dense: dense})
		}
	}
	return o, nil
}

// Read gets documents by ID, which sees writes that no refresh has shown to searches yet.
func (s *sink) Read(ctx context.Context, docs []*connector.Document) ([]*connector.Object, error) {
	objects := make([]*connector.Object, len(docs))
	byIndex := map[string][]int{}
	for i, doc := range docs {
		byIndex[doc.Collection] = append(byIndex[doc.Collection], i)
	}
	for name, places := range byIndex {
		x, err := s.lookup(ctx, name)
		if err != nil {
			return nil, err
		}
		if x == nil {
			continue
		}
		if err := x.checkSingle(); err != nil {
			return nil, err
		}
		for page := range slices.Chunk(places, pageSize) {
			wanted := make([]object, len(page))
			for at, i := range page {
				wanted[at] = object{"_id": docs[i].StoreID(), "_source": x.sourceFields()}
			}
			var reply struct{ Docs []stored }
			if err := s.call(ctx, http.MethodPost, x.path("/_mget"), object{"docs": wanted}, &reply); err != nil {
				return nil, err
			}
			if len(reply.Docs) != len(page) {
				return nil, fmt.Errorf("the server answered for %d documents of %d", len(reply.Docs), len(page))
			}
			for at, d := range reply.Docs {
				if d.Error.Type != "" {
					return nil, fmt.Errorf("reading from %s: %s", x.name, &d.Error)
				}
				if d.Found {
					o, err := s.decode(x, d.ID, d.Source)
					if err != nil {
						return nil, err
					}
					objects[page[at]] = &o
				}
			}
		}
	}
	return objects, nil
}

// A results is the answer to a search.
type results struct {
	Scroll   string               `json:"_scroll_id"`
	TimedOut bool                 `json:"timed_out"`
	Shards   struct{ Failed int } `json:"_shards"`
	Hits     struct{ Hits []stored }
}

func (s *sink) hits(x *index, r *results) ([]connector.Hit, error) {
	if r.TimedOut || r.Shards.Failed > 0 {
		return nil, errors.New("some shards of " + x.name + " did not answer")
	}
	hits := make([]connector.Hit, len(r.Hits.Hits))
	for i, d := range r.Hits.Hits {
		o, err := s.decode(x, d.ID, d.Source)
		if err != nil {
			return nil, err
		}
		hits[i] = connector.Hit{Object: o, Score: d.Score}
	}
	return hits, nil
}

// Scan uses the scroll API, which is the same on both servers.
func (s *sink) Scan(ctx context.Context, collection, _ string, visit func([]connector.Object) error) error {
	const keepFor = "5m"
	x, err := s.lookup(ctx, collection)
	if x == nil {
		return err
	}
	if err := s.call(ctx, http.MethodPost, x.path("/_refresh"), nil, nil); err != nil && refusalOf(err).status != http.StatusForbidden {
		return err
	}
	var scroll string
	defer func() {
		if scroll != "" {
			_ = s.call(ctx, http.MethodDelete, "/_search/scroll", object{"scroll_id": scroll}, nil) // otherwise it expires
		}
	}()
	path, request := x.path("/_search?allow_partial_search_results=false&scroll="+keepFor), object{"size": pageSize, "sort": "_doc", "_source": x.sourceFields()}
	for {
		var r results
		if err := s.call(ctx, http.MethodPost, path, request, &r); err != nil {
			return err
		}
		scroll = r.Scroll
		hits, err := s.hits(x, &r)
		if err != nil || len(hits) == 0 {
			return err
		}
		page := make([]connector.Object, len(hits))
		for i := range hits {
			page[i] = hits[i].Object
		}
		if err := visit(page); err != nil {
			return err
		}
		path, request = "/_search/scroll", object{"scroll": keepFor, "scroll_id": scroll}
	}
}

func (s *sink) Preview(ctx context.Context, doc *connector.Document) ([]connector.Object, error) {
	if doc.Delete {
		return nil, nil
	}
	c := doc.Prepared.(*action)
	var w jx.Writer
	c.writeSource(&w)
	o, err := s.decode(c.index, doc.StoreID(), w.Buf)
	if err != nil || !s.merges {
		return []connector.Object{o}, err
	}
	before, err := s.Read(ctx, []*connector.Document{doc})
	if err == nil && before[0] != nil {
		o.Fields = merge(before[0].Fields, o.Fields)
		for _, old := range before[0].Vectors {
			if !slices.ContainsFunc(o.Vectors, func(v connector.Vector) bool { return v.Name == old.Name }) {
				o.Vectors = append(o.Vectors, old)
			}
		}
	}
	return []connector.Object{o}, err
}

// merge does in place what an upsert does: objects are merged, and all else is replaced.
func merge(fields, newer []record.Field) []record.Field {
	for _, f := range newer {
		switch i := record.Index(fields, f.Name); {
		case i < 0:
			fields = append(fields, f)
		case f.Value.Kind() == record.KindStruct:
			fields[i].Value = record.Struct(merge(fields[i].Value.Fields(), f.Value.Fields()))
		default:
			fields[i] = f
		}
	}
	return fields
}

func (s *sink) Layout(ctx context.Context, collection string) (columns []connector.Column, _ error) {
	name, err := s.indexName(collection)
	if err != nil {
		return nil, connector.BadRecord.Mark(err)
	}
	x, err := s.schemas.Refresh(ctx, name)
	if err != nil {
		return nil, err
	}
	x.mapping.walk("", func(path string, m *mapping) {
		column := connector.Column{Name: path, Type: cmp.Or(m.Type, "object")}
		if m.dimensions() > 0 {
			column.Type = fmt.Sprintf("%s(%d)", m.Type, m.dimensions())
		}
		columns = append(columns, column)
	})
	return columns, nil
}
