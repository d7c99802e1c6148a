package reconcile

import (
	"context"
	"errors"
	"slices"

	"vecsink/connector"
)

// Apply makes the store hold each comparison's record. It returns the comparisons that it tried,
// each with a Fault if that failed.
//
// It writes only while the tasks are suspended, and only documents that have had no record since the
// job began. So it never replaces a newer version: a task writes any such version afterwards.
func (t *Turns) Apply(ctx context.Context, batch []*Comparison) (tried []*Comparison, err error) {
	if len(batch) == 0 {
		return nil, t.EndIfDue(ctx)
	}
	if err := t.Take(ctx); err != nil {
		return nil, err
	}
	batch, err = t.job.withoutChanged(ctx, batch)
	if err != nil {
		return nil, err
	}
	// The dry run's documents were prepared for a schema that it may only have imagined.
	if err := makeDocuments(ctx, t.Session, batch); err != nil {
		return nil, err
	}
	if err := t.writeBatch(ctx, batch); err != nil {
		return nil, err
	}
	if err := t.checkWritten(ctx, batch); err != nil {
		return nil, err
	}
	return batch, t.EndIfDue(ctx)
}

// writeBatch gives each comparison the fault with which the store refused it, if any.
func (t *Turns) writeBatch(ctx context.Context, batch []*Comparison) error {
	var together ownedDocuments
	for _, c := range batch {
		if c.doc == nil {
			continue
		}
		if c.doc.Barrier { // a write since it was prepared may have lifted that
			c.Fault = t.Session.PrepareDocument(ctx, c.doc)
			if connector.IsRecordsFault(c.Fault) {
				continue
			}
			if c.Fault != nil {
				return c.Fault
			}
		}
		if !c.doc.Barrier {
			together.add(c, c.doc)
			continue
		}
		var alone ownedDocuments
		alone.add(c, c.doc)
		if err := t.send(ctx, alone); err != nil {
			return err
		}
	}
	if err := t.send(ctx, together); err != nil {
		return err
	}
	return t.deleteStrays(ctx, batch)
}

// deleteStrays deletes the stored objects that no document is to have. They go in a call of their
// own, as writing a document may delete its surplus chunks too.
func (t *Turns) deleteStrays(ctx context.Context, batch []*Comparison) error {
	var strays ownedDocuments
	for _, c := range batch {
		for _, o := range c.stored {
			written := c.expects(o.ID) || c.doc != nil && c.doc.StoreID() == o.ID
			if c.Fault != nil || written {
				continue
			}
			removal := c.reference(o.ID)
			if err := t.Session.Capabilities().Prepare(ctx, removal); err != nil {
				return err
			}
			strays.add(c, removal)
		}
	}
	return t.send(ctx, strays)
}

// send makes one write. It fails unless each document is either stored or a bad record.
func (t *Turns) send(ctx context.Context, batch ownedDocuments) error {
	if len(batch.docs) == 0 {
		return nil
	}
	for _, doc := range batch.docs {
		doc.Repair = true // drift may be what an interrupted write has left
	}
	return t.Write(ctx, func(ctx context.Context) error {
		failed, err := t.Session.Write(ctx, batch.docs)
		for i, refusal := range failed {
			batch.owners[i].Fault = refusal
			// An uncertain error wins over the others, as it decides whether the tasks may go on.
			if !connector.IsRecordsFault(refusal) && !isUncertain(err) {
				err = refusal
			}
		}
		return err
	})
}

// checkWritten reads the objects back, as a store may accept a write and not keep it as it was sent.
func (t *Turns) checkWritten(ctx context.Context, batch []*Comparison) error {
	written := slices.DeleteFunc(slices.Clone(batch), func(c *Comparison) bool { return c.Fault != nil })
	if len(written) == 0 {
		return nil
	}
	if err := readBack(ctx, t.Session, written); err != nil {
		return err
	}
	for _, c := range written {
		kind, _ := c.Difference()
		if kind != "" && !c.Unread && c.Fault == nil {
			c.Fault = errors.New("the store took the write, but holds something else; look for another writer")
		}
	}
	return nil
}
