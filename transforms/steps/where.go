package steps

import (
	"context"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/transforms/steps/internal/expression"
)

const expressionKey = "expression"

var conditionKey = connector.Key{
	Name: expressionKey, Type: connector.String, Required: true, Prominent: true,
	Doc: "A condition over `value`, `key`, `headers`, `topic`, `partition`, `offset` and `timestamp`, such as `value.price > 10`. See [docs/reference/steps.md](docs/reference/steps.md#expressions).",
}

var where = plugin{
	Class: classPrefix + "Where",
	Doc:   "Keeps the records for which an expression holds. Tombstones pass.",
	Keys:  []connector.Key{conditionKey, deleteStoredKey},
	New: func(config connector.Config) (connector.Transform, error) {
		program, err := compile(config, expressionKey)
		return &whereStep{program, newFilter(config)}, err
	},
}

var wherePredicate = connector.Plugin[connector.Predicate]{
	Class: classPrefix + "predicates.Where",
	Doc:   "True for a record for which an expression holds. A tombstone's `value` is nil.",
	Keys:  []connector.Key{conditionKey},
	New: func(config connector.Config) (connector.Predicate, error) {
		program, err := compile(config, expressionKey)
		return condition{program}, err
	},
}

func compile(config connector.Config, key string) (*expression.Program, error) {
	program, err := expression.Compile(config.String(key))
	if err != nil {
		return nil, connector.Faultf(key, "%v", err)
	}
	return program, nil
}

type whereStep struct {
	condition *expression.Program
	filter
}

func (w *whereStep) Apply(_ context.Context, r *record.Record) (bool, error) {
	if r.Deletes() {
		return true, nil
	}
	holds, err := w.condition.Holds(r)
	if holds || err != nil {
		return holds, err
	}
	return w.reject(r), nil
}

type condition struct{ *expression.Program }

func (c condition) Decide(r *record.Record) (bool, error) { return c.Holds(r) }

func (c condition) Test(r *record.Record) bool {
	holds, _ := c.Holds(r)
	return holds
}
