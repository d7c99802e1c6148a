package pipeline

import (
	"context"
	"fmt"

	"vecsink/connector"
	"vecsink/internal/pipeline/traits"
	"vecsink/record"
)

// A step is a transform with the condition under which it applies.
type step struct {
	named[connector.Transform]
	alias     string
	predicate connector.Predicate // nil for always
	negate    bool
}

func (s *step) open(ctx context.Context) error {
	if opener, ok := s.instance.(connector.Opener); ok {
		if err := opener.Open(ctx); err != nil {
			return fmt.Errorf("transform %s: %w", s.alias, err)
		}
	}
	return nil
}

func (s *step) close() error {
	if opener, ok := s.instance.(connector.Opener); ok {
		return opener.Close()
	}
	return nil
}

func (s *step) applies(r *record.Record) (bool, error) {
	if s.predicate == nil {
		return true, nil
	}
	holds, err := traits.Test(s.predicate, r)
	if err != nil {
		return false, fmt.Errorf("its predicate: %w", err)
	}
	return holds != s.negate, nil
}

func (c *Chain) transform(ctx context.Context, s *step, it *Item) {
	wasTombstone := it.Record.Value.IsNull()
	applies, err := s.applies(&it.Record)
	verdict := connector.Verdict{Keep: true, Err: err}
	if applies {
		verdict.Keep, verdict.Err = s.instance.Apply(ctx, &it.Record)
	}
	c.applyVerdict(s, it, verdict, wasTombstone)
}

// transformAll gives a batch transform all the records that its predicate holds for, in one call.
func (c *Chain) transformAll(ctx context.Context, s *step, batch connector.BatchTransform, items []*Item) {
	var chosen []*Item // nil for a record that belongs to no item
	var records []*record.Record
	for _, it := range items {
		applies, err := s.applies(&it.Record)
		if applies {
			if old := c.plan.vacatedAt(s, it); old != nil {
				chosen, records = append(chosen, nil), append(records, old)
			}
			chosen, records = append(chosen, it), append(records, &it.Record)
			continue
		}
		c.applyVerdict(s, it, connector.Verdict{Keep: true, Err: err}, it.Record.Value.IsNull())
		if c.blocks(it) {
			break
		}
	}
	if len(records) == 0 {
		return
	}
	for i, verdict := range batch.ApplyAll(ctx, records) {
		if it := chosen[i]; it != nil {
			c.applyVerdict(s, it, verdict, it.Record.Value.IsNull())
		}
	}
}

// applyVerdict passes the item on, drops it or fails it, by what a transform made of its record.
//
// A retracted record is one that a filter has rejected. It goes on only to delete the object that an earlier
// version may have stored, so a transform that fails on it does not make it a bad record.
func (c *Chain) applyVerdict(s *step, it *Item, verdict connector.Verdict, wasTombstone bool) {
	deletes := c.plan.mapper.deletes
	if verdict.Err == nil {
		if verdict.Keep && (deletes || !it.Record.Retracted) {
			it.stage++
		} else {
			it.skip(Filtered)
		}
		return
	}
	err := classify(it.Message, transformStage, s.class, fmt.Errorf("transform %s: %w", s.alias, verdict.Err), connector.BadRecord)
	bad := IsBadRecord(err)
	switch {
	case bad && wasTombstone && !deletes:
		it.skip(TombstoneSkipped)
	case bad && it.retracted && traits.Rekeys(s.instance):
		c.removeOrSkip(it) // Its unchanged key may name another object, which must not be deleted.
	case bad && it.retracted:
		it.stage++ // The filter may exist to keep such records away from this very transform.
	default:
		it.fail(err)
	}
}
