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
		sample, telling, asWritten := f.Value, "internationalFormatted", toPhone
		if f.Value.Kind() == record.KindList && !f.Value.IsPacked() && f.Value.Len() > 0 {
			sample, telling, asWritten = f.Value.Items()[0], "href", toReferences
		}
		if _, mayBe := sample.Get(telling); !mayBe {
			continue
		}
		if own, err := s.isObjectProperty(ctx, o.Collection, f.Name); err != nil {
			return err
		} else if written, err := asWritten(f.Value); !own && err == nil {
			o.Fields[i].Value = written
		}
	}
	return nil
}

// isObjectProperty tells the user's own objects from those that only look like Weaviate's.
func (s *sink) isObjectProperty(ctx context.Context, collection, name string) (bool, error) {
	c, err := s.schemas.Get(ctx, collection)
	if err != nil {
		return false, err
	}
	p := c.properties.named(name)
	return p == nil || p.base == typeObject, nil
}
