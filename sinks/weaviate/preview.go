package weaviate

import (
	"context"
	"slices"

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
	c, err := s.schemas.Refresh(ctx, collectionName(name))
	if err != nil {
		return nil, err
	}
	columns := c.properties.columns("")
	for _, name := range slices.Sorted(slices.Values(c.vectors)) {
		column := connector.Column{Name: name, Type: "vector"}
		if c.isMulti[name] {
			column.Type = "multi-vector"
		}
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
