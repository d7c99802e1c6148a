package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/worker"
)

// Long repairs take turns with the tasks.
const (
	ownTurn   = 10 * time.Second
	tasksTurn = 5 * time.Second
)

// A mender writes only while the tasks are paused, and only objects that have had no record
// since the run began. So whatever is newer is written later, by the task.
type mender struct {
	real     *worker.Session // nil until there is something to write
	hold     *worker.Suspension
	turnEnds time.Time
}

func (r *run) mend(ctx context.Context, batch []*comparison) (err error) {
	if len(batch) > 0 {
		if err := r.takeTurn(ctx); err != nil {
			return err
		}
		batch, err = r.untouched(ctx, batch)
		if err != nil {
			return err
		}
		if err := r.resolve(ctx, r.real, batch); err != nil {
			return err
		}
		if err := r.write(ctx, batch); err != nil {
			return err
		}
		if err := r.checkWritten(ctx, batch); err != nil {
			return err
		}
	}
	err = r.endTurnIfDue(ctx)
	for i := 0; i < len(batch) && err == nil; i++ {
		c := batch[i]
		switch f := &c.finding; {
		case c.fault == nil:
			f.Repaired = !r.replay
		case r.replay:
			f.Kind, f.Detail = Bad, why(r.dry, c.fault)
		default:
			f.Detail = "the repair failed: " + why(r.dry, c.fault)
		}
		err = r.report(c.finding)
	}
	return err
}

// checkWritten looks again, as a store may accept a write and not keep it as it was sent.
func (r *run) checkWritten(ctx context.Context, batch []*comparison) error {
	written := slices.DeleteFunc(slices.Clone(batch), func(c *comparison) bool { return c.fault != nil })
	if len(written) == 0 {
		return nil
	}
	if err := r.readBack(ctx, r.real, written); err != nil {
		return err
	}
	for _, c := range written {
		if kind, _ := c.difference(r.awaitsVector); kind != "" && !c.unread && c.fault == nil {
			c.fault = errors.New("the store took the write, but holds something else; look for another writer")
		}
	}
	return nil
}

func (r *run) takeTurn(ctx context.Context) (err error) {
	if r.real == nil {
		r.real, err = r.view.Open(ctx, false)
		if err != nil {
			return err
		}
		r.real.ShareRows(r.dry.Session)
		_, err = documents(ctx, r.real, nil)
		if err != nil { // it starts the transforms, which may take long
			return err
		}
	}
	if err := r.endTurnIfDue(ctx); err != nil {
		return err
	}
	if r.hold == nil {
		kafkaclient.Sleep(ctx, time.Until(r.turnEnds.Add(tasksTurn)))
		r.hold, err = r.view.Suspend(ctx, r.group)
		r.turnEnds = time.Now().Add(ownTurn)
	}
	return err
}

func (r *run) endTurnIfDue(ctx context.Context) error {
	if r.hold == nil || time.Now().Before(r.turnEnds) {
		return nil
	}
	return r.release(ctx)
}

func (r *run) release(ctx context.Context) error {
	hold := r.hold
	r.hold, r.turnEnds = nil, time.Now()
	return hold.Release(ctx)
}

func (r *run) finishMending(ctx context.Context) error {
	if r.real != nil {
		defer r.real.Close()
	}
	if r.hold == nil {
		return nil
	}
	return r.release(ctx)
}

// write gives each comparison the fault with which the store refused it, if any.
func (r *run) write(ctx context.Context, batch []*comparison) error {
	// Stray chunks go in a call of their own, as writing their document may remove them too.
	var strays, docs writes
	for _, c := range batch {
		in, _ := r.locate(c.address())
		for _, o := range c.stored {
			if c.fault == nil && !c.expects(o.ID) && (c.doc == nil || c.doc.StoreID() != o.ID) {
				removal := (&connector.Object{Collection: in.collection, Tenant: in.tenant, ID: o.ID}).Removal()
				if err := r.real.Capabilities().Prepare(ctx, removal); err != nil {
					return err
				}
				strays.add(c, removal)
			}
		}
		if c.doc == nil {
			continue
		}
		if c.doc.Barrier { // a write since it was prepared may have lifted that
			c.fault = r.real.PrepareDocument(ctx, c.doc)
			if connector.IsRecordsFault(c.fault) {
				continue
			} else if c.fault != nil {
				return c.fault
			}
		}
		if !c.doc.Barrier {
			docs.add(c, c.doc)
		} else if err := r.send(ctx, writes{[]*connector.Document{c.doc}, []*comparison{c}}); err != nil {
			return err
		}
	}
	if err := r.send(ctx, docs); err != nil {
		return err
	}
	var due writes
	for i, c := range strays.owners {
		if c.fault == nil {
			due.add(c, strays.docs[i])
		}
	}
	return r.send(ctx, due)
}

type writes struct {
	docs   []*connector.Document
	owners []*comparison
}

func (w *writes) add(c *comparison, doc *connector.Document) {
	w.docs, w.owners = append(w.docs, doc), append(w.owners, c)
}

func (r *run) send(ctx context.Context, w writes) error {
	if len(w.docs) == 0 {
		return nil
	}
	for _, doc := range w.docs {
		doc.Repair = true // drift may be what an interrupted write has left
	}
	return r.underHold(ctx, func(ctx context.Context) error {
		failed, err := r.real.Write(ctx, w.docs)
		for i, refusal := range failed {
			w.owners[i].fault = refusal
			if !connector.IsRecordsFault(refusal) && !mayStillLand(err) {
				err = refusal
			}
		}
		return err
	})
}

// underHold finishes its write even if ctx ends, as one that was given up on could land after a newer one.
func (r *run) underHold(ctx context.Context, write func(context.Context) error) error {
	if err := r.hold.Check(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), r.hold.Deadline())
	defer cancel()
	err := write(ctx)
	if mayStillLand(err) {
		r.hold = nil // it runs out by itself
		return fmt.Errorf("a write failed, and as it may still land, the tasks stay paused for up to a minute: %w", err)
	}
	return err
}

func mayStillLand(err error) bool {
	return err != nil && connector.ClassOf(err, connector.Transient) == connector.Transient && !connector.IsSettled(err)
}
