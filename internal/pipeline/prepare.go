package pipeline

import (
	"context"

	"vecsink/connector"
)

// Prepare shows an item's document to the sink, which is the last step before it is batched.
// Items must come in log order, from one goroutine. After a transient error the item must come again.
func (plan *Plan) Prepare(ctx context.Context, it *Item) error {
	if err := plan.PrepareDocument(ctx, &it.Doc); err != nil {
		return classify(it.Message, putStage, plan.class, err, connector.Transient)
	}
	return plan.checkCollision(it)
}

// PrepareRemoval prepares an item's Removal, and drops it if the sink refuses it: the store
// cannot hold an object with such a name. After a transient error it must be called again.
func (plan *Plan) PrepareRemoval(ctx context.Context, it *Item) error {
	if it.Removal == nil {
		return nil
	}
	err := plan.Prepare(ctx, it.Removal)
	// The sink may spell two names alike, and the delete must not hit the row's new object.
	if IsBadRecord(err) || err == nil && sameObject(&it.Removal.Doc, &it.Doc) {
		it.Removal = nil
		return nil
	}
	return err
}

// PrepareBatch is Prepare for items that all have a document, and for a sink that has the capability.
// It drops those that the sink refuses, with the reason in their Err. After an error all must come again.
func (plan *Plan) PrepareBatch(ctx context.Context, items []*Item) error {
	docs := make([]*connector.Document, len(items))
	for i, it := range items {
		docs[i] = &it.Doc
	}
	failed, err := plan.prepareDocuments(ctx, docs)
	for i, refusal := range failed {
		items[i].fail(classify(items[i].Message, putStage, plan.class, refusal, connector.BadRecord))
	}
	if err != nil {
		return err
	}
	for _, it := range items {
		if !it.HasDocument() {
			continue
		}
		if err := plan.checkCollision(it); err != nil {
			return err
		}
	}
	return nil
}
