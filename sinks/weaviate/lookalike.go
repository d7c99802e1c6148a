package weaviate

import (
	"errors"
	"slices"

	"vecsink/record"
)

// disambiguate keeps an object, or a list of objects, from being read back as a location or as
// cross-references. Weaviate decides that by the shape of a top-level value, and not by its property's type.
func (p *property) disambiguate(v record.Value) (record.Value, error) {
	if p.list {
		lacksBeacon := func(item record.Value) bool {
			beacon, _ := item.Get("beacon")
			return beacon.Kind() != record.KindString
		}
		if v.Len() > 0 && !slices.ContainsFunc(v.Items(), lacksBeacon) {
			return v, errors.New(`objects with a text "beacon" would be read back as cross-references, without their other fields; rename that field`)
		}
		return v, nil
	}
	latitude, hasLatitude := v.Get("latitude")
	longitude, hasLongitude := v.Get("longitude")
	if v.Len() != 2 || !hasLatitude || !hasLongitude {
		return v, nil
	}
	for _, other := range p.nested.ordered {
		if record.Index(v.Fields(), other.name) < 0 {
			return record.Struct(append(v.Fields(), record.Field{Name: other.name})), nil
		}
	}
	if !latitude.IsNumber() || !longitude.IsNumber() {
		return v, errors.New("an object of just a latitude and a longitude is read back as a location, so both must be numbers")
	}
	return v, nil
}
