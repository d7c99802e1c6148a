package expression

import (
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"vecsink/record"
)

type operator func(r *run, a, b record.Value) record.Value

var operators = map[string]operator{
	"==":         func(r *run, a, b record.Value) record.Value { return record.Bool(r.equal(a, b)) },
	"!=":         func(r *run, a, b record.Value) record.Value { return record.Bool(!r.equal(a, b)) },
	"<":          comparison(-1),
	"<=":         comparison(-1, 0),
	">":          comparison(1),
	">=":         comparison(0, 1),
	"+":          add,
	"-":          subtract,
	"*":          multiply,
	"/":          divide,
	"%":          remainder,
	"**":         power,
	"^":          power,
	"in":         isIn,
	"..":         numberRange,
	"contains":   textTest(strings.Contains),
	"startsWith": textTest(strings.HasPrefix),
	"endsWith":   textTest(strings.HasSuffix),
}

func (c *compiler) unary(n *ast.UnaryNode) node {
	operand := c.compile(n.Node)
	switch n.Operator {
	case "-":
		return func(r *run) record.Value { return subtractNumbers(r, record.Int(0), operand(r)) }
	case "+":
		return func(r *run) record.Value { return addNumbers(r, record.Int(0), operand(r)) }
	default:
		return func(r *run) record.Value { return record.Bool(!r.truth(operand(r))) }
	}
}

func (c *compiler) binary(n *ast.BinaryNode) node {
	left, right := c.operands(n)
	switch n.Operator {
	case "and", "&&":
		return func(r *run) record.Value { return record.Bool(r.truth(left(r)) && r.truth(right(r))) }
	case "or", "||":
		return func(r *run) record.Value { return record.Bool(r.truth(left(r)) || r.truth(right(r))) }
	case "??":
		return func(r *run) record.Value {
			if v := left(r); !v.IsNull() {
				return v
			}
			return right(r)
		}
	case "matches":
		p := compilePattern(n.Right)
		return func(r *run) record.Value {
			v := left(r)
			return record.Bool(!v.IsNull() && p.MatchString(p.paidText(r, v)))
		}
	}
	apply, known := operators[n.Operator]
	if !known {
		failAt(n.Location(), "the operator %s is not supported", n.Operator)
	}
	return func(r *run) record.Value { return apply(r, left(r), right(r)) }
}

// comparison is false where either side is nil.
func comparison(signs ...int) operator {
	return func(r *run, a, b record.Value) record.Value {
		return record.Bool(!a.IsNull() && !b.IsNull() && slices.Contains(signs, r.compare(a, b)))
	}
}

func textTest(test func(text, part string) bool) operator {
	return func(r *run, a, b record.Value) record.Value {
		return record.Bool(!a.IsNull() && !b.IsNull() && test(r.text(a), r.text(b)))
	}
}

func add(r *run, a, b record.Value) record.Value {
	switch {
	case isText(a) || isText(b):
		return record.String(r.text(a) + r.text(b))
	case isInstant(a):
		return record.Timestamp(a.Instant().Add(r.duration(b)))
	case a.Kind() == record.KindTime && isInstant(b):
		return add(r, b, a)
	case a.Kind() == record.KindTime:
		return r.span(addNumbers(r, r.nanoseconds(a), r.nanoseconds(b)))
	}
	return addNumbers(r, a, b)
}

func subtract(r *run, a, b record.Value) record.Value {
	switch {
	case isInstant(a) && isInstant(b):
		return r.between(b.Instant(), a.Instant())
	case isInstant(a):
		return record.Timestamp(a.Instant().Add(-r.duration(b)))
	case a.Kind() == record.KindTime:
		return r.span(subtractNumbers(r, r.nanoseconds(a), r.nanoseconds(b)))
	}
	return subtractNumbers(r, a, b)
}

func isIn(r *run, a, b record.Value) record.Value {
	if b.Kind() == record.KindStruct {
		_, found := r.field(b, r.format(a))
		return record.Bool(found)
	}
	return record.Bool(slices.ContainsFunc(r.items(b), func(item record.Value) bool { return r.equal(a, item) }))
}

func numberRange(r *run, a, b record.Value) record.Value {
	from, to := r.integer(a), r.integer(b)
	if to < from {
		return record.List(nil)
	}
	count := int(min(uint(to-from), budget)) + 1
	r.pay(count * stepCost)
	items := make([]record.Value, count)
	for i := range items {
		items[i] = record.Int(int64(from + i))
	}
	return record.List(items)
}
