package expression

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"vecsink/internal/config/configparser"
	"vecsink/record"
)

type compiler struct {
	source []rune
	result ast.Node // the one that gives the whole expression's value
	scope  []variable
	slots  int
	nodes  int
	// expectsNil is set while compiling a part whose nil the expression handles, as the left side of ??.
	expectsNil bool
}

type variable struct {
	name string
	slot int
}

func resultOf(n ast.Node) ast.Node {
	if let, ok := n.(*ast.VariableDeclaratorNode); ok {
		return resultOf(let.Expr)
	}
	return n
}

// compile counts nodes itself, as the parser uses some twice, as in a < b < c.
func (c *compiler) compile(n ast.Node) node {
	at := n.Location()
	c.nodes++
	if c.nodes > maxNodes {
		failAt(at, "the expression has more than the limit of %d parts", maxNodes)
	}
	evaluate := c.translate(n)
	return func(r *run) record.Value {
		outer := r.at
		r.at = at
		r.pay(stepCost)
		v := evaluate(r)
		r.at = outer
		return v
	}
}

func (c *compiler) compileAll(nodes []ast.Node) []node {
	compiled := make([]node, len(nodes))
	for i, n := range nodes {
		compiled[i] = c.compile(n)
	}
	return compiled
}

func (r *run) evaluateAll(nodes []node) []record.Value {
	values := make([]record.Value, len(nodes))
	for i, n := range nodes {
		values[i] = n(r)
	}
	return values
}

func constant(v record.Value) node { return func(*run) record.Value { return v } }

func (c *compiler) translate(n ast.Node) node {
	switch n := n.(type) {
	case *ast.NilNode:
		return constant(null)
	case *ast.BoolNode:
		return constant(record.Bool(n.Value))
	case *ast.IntegerNode:
		return constant(record.Int(int64(n.Value)))
	case *ast.FloatNode:
		return constant(floatLiteral(string(c.source[n.Location().From:n.Location().To]), n.Value))
	case *ast.StringNode:
		return constant(record.String(n.Value))
	case *ast.IdentifierNode:
		return c.name(n, n.Value)
	case *ast.PointerNode:
		return c.name(n, "#"+n.Name)
	case *ast.UnaryNode:
		return c.unary(n)
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.ChainNode: // every member of nil is nil, so ?. only says that a field may be missing
		return c.expectingNil(n.Node)
	case *ast.MemberNode:
		return c.member(n)
	case *ast.SliceNode:
		whole, from, to := c.compile(n.Node), c.optional(n.From), c.optional(n.To)
		return func(r *run) record.Value { return r.slice(whole(r), from(r), to(r)) }
	case *ast.ConditionalNode:
		return c.conditional(n)
	case *ast.VariableDeclaratorNode:
		value := c.compile(n.Value)
		body, slot := c.within(n.Expr, n.Name)
		return func(r *run) record.Value {
			r.variables[slot] = value(r)
			return body(r)
		}
	case *ast.ArrayNode:
		items := c.compileAll(n.Nodes)
		return func(r *run) record.Value { return record.List(r.evaluateAll(items)) }
	case *ast.MapNode:
		return c.object(n)
	case *ast.BuiltinNode:
		return c.call(n, n.Name, n.Arguments)
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			return c.call(n, callee.Value, n.Arguments)
		}
		if method, ok := n.Callee.(*ast.MemberNode); ok {
			if name, ok := method.Property.(*ast.StringNode); ok {
				return c.call(n, "."+name.Value, append([]ast.Node{method.Node}, n.Arguments...))
			}
		}
	}
	failAt(n.Location(), "this part of the Expr language is not supported")
	return nil
}

func (c *compiler) optional(n ast.Node) node {
	if n == nil {
		return constant(null)
	}
	return c.compile(n)
}

// within compiles n with more variables, whose slots follow one another from first.
func (c *compiler) within(n ast.Node, names ...string) (_ node, first int) {
	outer, first := c.scope, c.slots
	for _, name := range names {
		c.scope = append(c.scope, variable{name, c.slots})
		c.slots++
	}
	defer func() { c.scope = outer }()
	return c.compile(n), first
}

var inputs = map[string]node{
	"value":     func(r *run) record.Value { return r.record.Value },
	"key":       func(r *run) record.Value { return textIfValid(r, r.record.Key) },
	"headers":   headers,
	"topic":     func(r *run) record.Value { return record.String(r.record.Topic) },
	"partition": func(r *run) record.Value { return record.Int(int64(r.record.Origin.Partition)) },
	"offset":    func(r *run) record.Value { return record.Int(r.record.Origin.Offset) },
	"null":      constant(null),
	"timestamp": func(r *run) record.Value {
		if r.record.Timestamp.IsZero() {
			return null
		}
		return record.Timestamp(r.record.Timestamp)
	},
}

func headers(r *run) record.Value {
	r.pay(len(r.record.Headers) * 2 * stepCost)
	fields := make([]record.Field, len(r.record.Headers))
	for i, h := range r.record.Headers {
		r.pay(len(h.Key))
		fields[i] = record.Field{Name: h.Key, Value: textIfValid(r, h.Value)}
	}
	return record.Struct(record.Distinct(fields))
}

func textIfValid(r *run, v record.Value) record.Value {
	if v.Kind() != record.KindBytes {
		return v
	}
	r.pay(v.Len())
	if utf8.Valid(v.Bytes()) {
		return record.String(v.Str())
	}
	return v
}

func (c *compiler) name(n ast.Node, name string) node {
	for _, v := range slices.Backward(c.scope) {
		if v.name == name {
			return func(r *run) record.Value { return r.variables[v.slot] }
		}
	}
	if input, ok := inputs[name]; ok {
		return input
	}
	if strings.HasPrefix(name, "#") {
		failAt(n.Location(), "%s is unknown; a loop has # and #index, and reduce also #acc", name)
	}
	known := []string{"value", "key", "headers", "topic", "partition", "offset", "timestamp"}
	if near := configparser.Nearest(name, known); near != "" {
		failAt(n.Location(), "%s is unknown; did you mean %s, or value.%s?", name, near, name)
	}
	failAt(n.Location(), "%s is unknown; write value.%s for a field, or use one of: %s", name, name, strings.Join(known, ", "))
	return nil
}

func (c *compiler) conditional(n *ast.ConditionalNode) node {
	if n.Cond == n.Exp1 {
		failAt(n.Cond.Location(), "write ?? in place of ?:")
	}
	condition, then, otherwise := c.compile(n.Cond), c.compile(n.Exp1), c.compile(n.Exp2)
	return func(r *run) record.Value {
		if r.truth(condition(r)) {
			return then(r)
		}
		return otherwise(r)
	}
}

func (c *compiler) object(n *ast.MapNode) node {
	var names, values []node
	for _, pair := range n.Pairs {
		pair := pair.(*ast.PairNode)
		names, values = append(names, c.compile(pair.Key)), append(values, c.compile(pair.Value))
	}
	isResult := c.result == n
	return func(r *run) record.Value {
		fields := make([]record.Field, 0, len(names))
		for i := range names {
			field, ok := record.Field{Name: r.text(names[i](r))}, true
			if isResult {
				field.Value, ok = r.resultField(values[i])
			} else {
				field.Value = values[i](r)
			}
			if ok {
				fields = append(fields, field)
			}
		}
		return record.Struct(record.Distinct(fields))
	}
}

func (r *run) resultField(value node) (v record.Value, ok bool) {
	defer catch(func(f *fault) {
		if !r.lenient {
			panic(f)
		}
	})
	return value(r), true
}
