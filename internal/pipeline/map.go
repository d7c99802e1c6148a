package pipeline

import (
	"context"

	"vecsink/connector"
)

// mapToDocument is the last stage of a chain.
func (c *Chain) mapToDocument(ctx context.Context, it *Item) {
	r := &it.Record
	if r.Value.IsNull() && !c.plan.mapper.deletes {
		it.skip(TombstoneSkipped)
		return
	}
	err := c.plan.mapper.document(ctx, r, &it.Doc)
	if err == nil && c.plan.KeyConverterAssumed {
		if err := checkKeyFormat(&it.Doc); err != nil {
			it.fail(err)
			return
		}
	}
	switch {
	case err != nil && r.Retracted:
		c.removeOrSkip(it)
		return
	case err != nil:
		it.fail(classify(it.Message, putStage, c.plan.class, err, connector.BadRecord))
		return
	case r.Retracted:
		it.Outcome = Filtered
	case it.Doc.Delete:
		it.Outcome = Deleted
	}
	if err := c.plan.checkMove(ctx, it); err != nil {
		it.fail(classify(it.Message, putStage, c.plan.class, err, connector.Transient))
		return
	}
	it.collection = it.Doc.Collection
	it.stage++
}
