package task

import (
	"context"

	"vecsink/connector"
)

// write is the one way by which documents reach the sink.
func (plan *Plan) write(ctx context.Context, docs []*connector.Document) (map[int]error, error) {
	if plan.Intercept != nil {
		return plan.Intercept(ctx, docs, plan.sink.Sink.Write)
	}
	return plan.sink.Sink.Write(ctx, docs)
}
