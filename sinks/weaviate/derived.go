package weaviate

import (
	"context"

	"vecsink/connector"
	"vecsink/record"
)

// dropDerived takes out what Weaviate adds to phone numbers and cross-references, so that an
// object reads as it was written.
func (s *sink) dropDerived(ctx context.Context, o *connector.Object) error {
	for i, f := range o.Fields {
		sample, marker, asWritten := f.Value, "internationalFormatted", toPhone
		if f.Value.Kind() == record.KindList && !f.Value.IsPacked() && f.Value.Len() > 0 {
			sample = f.Value.Items()[0]
			marker = "href"
			asWritten = toReferences
		}
		if _, hasMarker := sample.Get(marker); !hasMarker {
			continue
		}
		isObject, err := s.isObjectProperty(ctx, o.Collection, f.Name)
		if err != nil {
			return err
		}
		if written, err := asWritten(f.Value); !isObject && err == nil {
			o.Fields[i].Value = written
		}
	}
	return nil
}

// isObjectProperty reports whether the property has the type object, so that its value only looks like a phone
// number or a cross-reference.
func (s *sink) isObjectProperty(ctx context.Context, collection, name string) (bool, error) {
	c, err := s.schemas.Get(ctx, collection)
	if err != nil {
		return false, err
	}
	p := c.properties.named(name)
	return p == nil || p.base == typeObject, nil
}
