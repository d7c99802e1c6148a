package jsonschema

import (
	"fmt"
	"slices"

	"vecsink/converters/internal/unpack"
	"vecsink/internal/limits"
	"vecsink/record"
)

func (d *decoder) union(n *node, v record.Value, depth int) (record.Value, error) {
	chosen, fit := d.choose(n, v, depth)
	switch {
	case d.budget == 0:
		return v, unpack.ErrTooMany
	case fit == noFit:
		return v, fmt.Errorf("%s fits none of the %d types that its schema allows", v.Describe(), len(n.branches))
	}
	v, err := d.value(n.branches[chosen], v, depth+1)
	if err != nil || n.flat {
		return v, err
	}
	return d.budget.Union(n.schema, chosen, v)
}

const noFit = -1

// choose returns the first of the branches that fit v best.
func (d *decoder) choose(n *node, v record.Value, depth int) (chosen, best int) {
	best = noFit
	for i, branch := range n.branches {
		if fit := d.fit(branch, v, depth+1); fit > best {
			chosen, best = i, fit
		}
	}
	return chosen, best
}

// fit counts the declared properties that v has, at any depth, or returns noFit.
func (d *decoder) fit(n *node, v record.Value, depth int) int {
	switch {
	case n == nil:
		return 0
	case depth > limits.MaxDepth || d.budget.Spend(1) != nil:
		return noFit
	case v.IsNull() && (n.schema.Optional || !n.schema.Default.IsNull()):
		return 0
	case n.allowed != nil && !slices.ContainsFunc(n.allowed, func(a record.Value) bool { return equal(a, v) }):
		return noFit
	case n.branches != nil:
		_, fit := d.choose(n, v, depth)
		return fit
	case n.jsonType == "object" && v.Kind() == record.KindStruct:
		return d.fitObject(n, v.Fields(), depth+1)
	case n.jsonType == "array" && v.Kind() == record.KindList:
		return d.fitArray(n, v, depth+1)
	}
	if _, err := d.value(n, v, depth); err != nil { // only a scalar is left, or a mismatch, so v stays as it is
		return noFit
	}
	return 0
}

func equal(a, b record.Value) bool {
	if a.IsNumber() && b.IsNumber() {
		return a.Float() == b.Float()
	}
	return a.Kind() == b.Kind() && a.Text() == b.Text()
}

func (d *decoder) fitArray(n *node, v record.Value, depth int) (total int) {
	if n.elem == nil || (v.IsPacked() && n.elem.holdsFloats()) {
		return 0
	}
	for _, item := range v.Items() {
		fit := d.fit(n.elem, item, depth)
		if fit == noFit {
			return noFit
		}
		total += fit
	}
	return total
}

func (d *decoder) fitObject(n *node, given []record.Field, depth int) (total int) {
	for i, p := range n.properties {
		if p.required && p.schema.Default.IsNull() && record.Index(given, n.schema.Fields[i].Name) < 0 {
			return noFit
		}
	}
	for _, f := range given {
		expected := n.elem
		if i, declared := n.positions[f.Name]; declared {
			expected = n.properties[i].node
			total++
		} else if n.closed {
			return noFit
		}
		fit := d.fit(expected, f.Value, depth)
		if fit == noFit {
			return noFit
		}
		total += fit
	}
	return total
}
