package steps

import (
	"context"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/transforms/steps/internal/expression"
)

const fieldKey = "field"

var compute = plugin{
	Class: classPrefix + "Compute",
	Doc:   "Sets fields from an expression. Tombstones pass.",
	Keys: []connector.Key{
		{
			Name: expressionKey, Type: connector.String, Required: true, Prominent: true,
			Doc: "An object of the fields to set, such as `{total: value.price * value.count}`, or the value of `field`. See [docs/reference/steps.md](docs/reference/steps.md#expressions).",
		},
		{Name: fieldKey, Type: connector.String, Doc: "The one field to set. Dots lead into nested objects."},
	},
	New: func(config connector.Config) (connector.Transform, error) {
		program, err := compile(config, expressionKey)
		return &computeStep{program, config.String(fieldKey)}, err
	},
}

type computeStep struct {
	program *expression.Program
	field   string
}

// Apply never fails a record that is to be deleted. It gives such a record those fields that
// can be computed, since its key or tenant may be read from one of them.
func (c *computeStep) Apply(_ context.Context, r *record.Record) (bool, error) {
	switch {
	case !r.Deletes():
		err := c.apply(r)
		return err == nil, err
	case !r.Value.IsNull():
		_ = c.apply(r)
	case !r.Before.IsNull():
		row := *r
		row.Value, row.Retracted = r.Before, true
		_ = c.apply(&row)
		r.Before = row.Value
	}
	return true, nil
}

func (c *computeStep) apply(r *record.Record) error {
	v, err := c.program.Value(r)
	if err != nil {
		return err
	}
	return store(&r.Value, c.field, v)
}
