// Package traits answers what the worker needs to know about a transform or predicate beyond its
// interface. Apart from [connector.Rekeyer], only the built-in ones have these methods.
package traits

import (
	"vecsink/connector"
	"vecsink/record"
)

// Rekeys reports whether the transform may change a record's key.
func Rekeys(transform any) bool {
	rekeyer, ok := transform.(connector.Rekeyer)
	return ok && rekeyer.Rekeys()
}

// Routes reports whether the transform says that it may change a record's topic.
func Routes(transform any) bool {
	router, ok := transform.(interface{ Routes() bool })
	return ok && router.Routes()
}

// A fallible predicate can fail on a record, as an expression does on a field of the wrong type.
type fallible interface {
	Decide(r *record.Record) (bool, error)
}

// Test returns the predicate's answer for the record, or why it has none.
func Test(predicate connector.Predicate, r *record.Record) (bool, error) {
	if p, ok := predicate.(fallible); ok {
		return p.Decide(r)
	}
	return predicate.Test(r), nil
}
