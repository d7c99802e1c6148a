// Package expression evaluates the Expr language on records.
//
// Expr's parser reads the text. Its virtual machine is not used: that would need each
// record copied into maps, wraps integers round, has no decimals, and counts memory but not time.
package expression

import (
	"errors"
	"fmt"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"vecsink/internal/limits"
	"vecsink/record"
)

const (
	maxSourceBytes = 64 << 10
	maxNodes       = 10_000

	// A run pays one unit for each byte that it reads or makes, and stepCost for each
	// operation and each value. So the budget bounds its memory as well as its time.
	budget   = 128 << 20
	stepCost = 32
)

// A Program is a compiled expression, for one goroutine.
type Program struct {
	source file.Source
	root   node
	run    run
}

// A node computes one value, or panics with a *fault.
type node func(*run) record.Value

// A run is the state of one evaluation.
type run struct {
	record    *record.Record
	variables []record.Value
	left      int
	at        file.Location // of the operation in progress
	lenient   bool
}

type fault struct {
	at  file.Location
	err error
}

// Compile checks an expression.
func Compile(source string) (_ *Program, err error) {
	if len(source) > maxSourceBytes {
		return nil, fmt.Errorf("the expression is longer than the limit of %d bytes", maxSourceBytes)
	}
	p := &Program{source: file.NewSource(source)}
	tree, err := parser.Parse(source)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		return nil, p.explain(&fault{at: syntax.Location, err: errors.New(syntax.Message)})
	} else if err != nil {
		return nil, err
	}
	defer catch(func(f *fault) { err = p.explain(f) })
	c := compiler{source: []rune(source), result: resultOf(tree.Node)}
	p.root = c.compile(tree.Node)
	p.run = run{variables: make([]record.Value, c.slots)}
	return p, nil
}

// Value returns the result, which shares no fields or items with r. Where the result is
// written as an object and r is to be deleted, a field that fails is left out.
func (p *Program) Value(r *record.Record) (v record.Value, err error) {
	defer catch(func(f *fault) { err = p.explain(f) })
	run := p.start(r)
	return run.weigh(p.root(run)).Clone(), nil
}

// Holds returns the result as a condition.
func (p *Program) Holds(r *record.Record) (holds bool, err error) {
	defer catch(func(f *fault) { err = p.explain(f) })
	run := p.start(r)
	return run.truth(p.root(run)), nil
}

func (p *Program) start(r *record.Record) *run {
	p.run.record, p.run.left, p.run.lenient = r, budget, r.Deletes()
	return &p.run
}

func (p *Program) explain(f *fault) error {
	place := (&file.Error{Location: f.at}).Bind(p.source)
	return fmt.Errorf("at line %d, column %d: %w", place.Line, place.Column+1, f.err)
}

// catch is deferred, and hands a fault to handle.
func catch(handle func(*fault)) {
	switch cause := recover().(type) {
	case nil:
	case *fault:
		handle(cause)
	default:
		panic(cause)
	}
}

func failAt(at file.Location, format string, args ...any) {
	panic(&fault{at: at, err: fmt.Errorf(format, args...)})
}

func (r *run) fail(format string, args ...any) { failAt(r.at, format, args...) }

// pay charges the run's budget, and fails the run if that is spent. Call it before doing the work.
func (r *run) pay(cost int) {
	r.left -= cost
	if r.left < 0 {
		r.fail("the expression needs more than its limit for one record, which is %d operations or %d MiB of text; simplify it, or take a slice of the input",
			budget/stepCost, budget>>20)
	}
}

// weigh charges the budget for a walk through v. Lists may share their items, so a value that was cheap
// to make can be vast.
func (r *run) weigh(v record.Value) record.Value {
	r.weighAt(v, 0)
	return v
}

func (r *run) weighAt(v record.Value, depth int) {
	if depth > limits.MaxDepth {
		r.fail("a value is nested more than %d levels deep", limits.MaxDepth)
	}
	r.pay(stepCost + len(v.Bytes()))
	for _, f := range v.Fields() {
		r.pay(stepCost + len(f.Name))
		r.weighAt(f.Value, depth+1)
	}
	if v.IsPacked() {
		r.pay(v.Len() * stepCost)
		return
	}
	for _, item := range v.Items() {
		r.weighAt(item, depth+1)
	}
}
