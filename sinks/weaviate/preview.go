package weaviate

import (
	"context"
	"maps"
	"slices"
	"time"

	"vecsink/connector"
)

func (s *sink) Preview(ctx context.Context, doc *connector.Document) ([]connector.Object, error) {
	if doc.Delete {
		return nil, nil
	}
	o := doc.Prepared.(*object)
	if r, overGRPC := s.batches.(*route); overGRPC {
		if err := r.preview(ctx, shard{o.collection, o.tenant}); err != nil {
			return nil, err
		}
	}
	return []connector.Object{{Collection: o.collection, Tenant: o.tenant, ID: o.id.String(), Fields: o.properties, Vectors: o.vectors}}, nil
}

func (s *sink) Layout(ctx context.Context, name string) ([]connector.Column, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, err := s.collection(ctx, collectionName(name), refuseFor)
	if err != nil {
		return nil, err
	}
	columns := c.properties.columns("")
	for _, name := range slices.Sorted(maps.Keys(c.vectors)) {
		column := connector.Column{Name: name, Type: map[bool]string{false: "vector", true: "multi-vector"}[c.vectors[name]]}
		if name == "" {
			column.Name = "(unnamed)"
		}
		columns = append(columns, column)
	}
	return columns, nil
}

func (set *properties) columns(prefix string) (columns []connector.Column) {
	for _, p := range set.ordered {
		columns = append(columns, connector.Column{Name: prefix + p.name, Type: p.dataType()})
		if p.nested != nil {
			columns = append(columns, p.nested.columns(prefix+p.name+".")...)
		}
	}
	return columns
}

// pretend returns the collection as the change would leave it.
func (change *schemaChange) pretend() *collection {
	c := *change.target
	if !c.exists {
		c.exists, c.tenants = true, change.tenant != ""
	}
	c.properties, c.vectors = newProperties(true, change.planned.definitions()), maps.Clone(c.vectors)
	for _, v := range change.vectors {
		c.vectors[v.Name] = v.Multi != nil
	}
	const never = 100 * 365 * 24 * time.Hour
	c.read = time.Now().Add(never) // so that it is not read again
	return &c
}
