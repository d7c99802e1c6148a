package expression

import (
	"github.com/expr-lang/expr/ast"

	"vecsink/internal/fieldnames"
	"vecsink/internal/pipeline/debezium"
	"vecsink/record"
)

// A missing field is nil. But a name that is misspelt, or a column that was renamed, would then
// make a filter delete every row. Where the record shows that to be the case, the run fails
// unless the expression provides for nil: with ?., ?? or get, or by comparing with nil.

func (c *compiler) expectingNil(n ast.Node) node {
	outer := c.expectsNil
	c.expectsNil = true
	defer func() { c.expectsNil = outer }()
	return c.compile(n)
}

func (c *compiler) operands(n *ast.BinaryNode) (left, right node) {
	compares := n.Operator == "==" || n.Operator == "!="
	switch {
	case n.Operator == "??" || compares && isNil(n.Right):
		return c.expectingNil(n.Left), c.compile(n.Right)
	case compares && isNil(n.Left):
		return c.compile(n.Left), c.expectingNil(n.Right)
	default:
		return c.compile(n.Left), c.compile(n.Right)
	}
}

func isNil(n ast.Node) bool {
	_, literal := n.(*ast.NilNode)
	name, named := n.(*ast.IdentifierNode)
	return literal || named && name.Value == "null"
}

func (c *compiler) member(n *ast.MemberNode) node {
	holder, property := c.compile(n.Node), c.compile(n.Property)
	name, isWritten := n.Property.(*ast.StringNode)
	input, _ := n.Node.(*ast.IdentifierNode)
	if !isWritten || c.expectsNil || input != nil && input.Value == "headers" {
		return func(r *run) record.Value { return r.member(holder(r), property(r)) }
	}
	return func(r *run) record.Value {
		object := holder(r)
		v := r.member(object, property(r))
		if v.IsNull() && object.Kind() == record.KindStruct && !r.lenient {
			r.checkMissing(object, name.Value, r.isRow(object))
		}
		return v
	}
}

// isRow reports whether the object is a table's row, by whichever name the expression has come to it.
func (r *run) isRow(object record.Value) bool {
	row := debezium.EventIn(r.record.Value).After
	if r.record.HasAllFields {
		row = r.record.Value
	}
	own, rows := object.Fields(), row.Fields()
	return len(own) > 0 && len(rows) > 0 && &own[0] == &rows[0]
}

func (r *run) checkMissing(object record.Value, name string, hasAllFields bool) {
	if _, isThere := r.field(object, name); isThere {
		return
	}
	r.pay(object.Len() * stepCost)
	const wayOut = "Correct the name or, if the field may be missing, say so with ?. or ??"
	meant := fieldnames.Similar(object, name)
	switch {
	case meant != "":
		r.fail("there is no field %q; did you mean %q? %s", name, meant, wayOut)
	case hasAllFields || fieldnames.IsDeclared(object):
		r.fail("the record's schema has no field %q, but: %s. %s", name, fieldnames.List(object), wayOut)
	}
}
