package delivery

import (
	"context"
	"fmt"
	"hash/maphash"

	"vecsink/connector"
	"vecsink/internal/delivery/newest"
)

// Lanes keep the order within a partition. This file keeps an older record from overwriting a newer one
// that came through another partition, perhaps in another task. Package newest has the rule and the table.

var objectSeed = maphash.MakeSeed()

func (e *entry) change() newest.Change {
	const odd = 0x9e3779b97f4a7c15 // so that a collection and a tenant of one name do not cancel out
	hash := maphash.Bytes(objectSeed, e.Doc.ID[:]) ^ maphash.String(objectSeed, e.Doc.Collection) ^ odd*maphash.String(objectSeed, e.Doc.Tenant)
	return newest.Change{Object: hash, Version: newest.VersionOf(e.Message)}
}

// isReplaceable reports whether a record of another partition can replace the entry's change.
func (e *entry) isReplaceable() bool { return !e.Doc.Positional && !e.Doc.Append }

// outdates reports whether e is newer than an entry that was polled after it.
func (e *entry) outdates(later *entry) bool {
	return !samePartition(e.Message, later.Message) && newest.VersionOf(e.Message).Outdates(newest.VersionOf(later.Message))
}

// A round is one call of the sink's Write. Most batches need only one. It holds indexes into the batch's winners.
type round struct {
	toSend  []int
	toClaim []int
	changes []newest.Change // one for each of toClaim
}

// writeNewest writes the winners of a batch, and returns their failures by index.
//
// It first claims each object in the table of versions. If the object has a newer version from another partition,
// the entry is marked outdated and not sent. If another task is writing the object, the entry waits for a later round.
func (l *lane) writeNewest(ctx context.Context, r *round, winners []*entry) (failed map[int]error, err error) {
	failed = map[int]error{}
	r.toSend, r.toClaim = r.toSend[:0], r.toClaim[:0]
	for i, e := range winners {
		if !l.readsOnePartition && e.isReplaceable() {
			r.toClaim = append(r.toClaim, i)
		} else {
			r.toSend = append(r.toSend, i)
		}
	}
	for {
		r.changes = r.changes[:0]
		for _, at := range r.toClaim {
			r.changes = append(r.changes, winners[at].change())
		}
		released := l.env.Newest.Claim(r.changes)
		var busy []int
		for i, at := range r.toClaim {
			switch r.changes[i].Verdict {
			case newest.Write:
				r.toSend = append(r.toSend, at)
			case newest.Busy:
				busy = append(busy, at)
			case newest.Outdated:
			}
			winners[at].outdated = r.changes[i].Verdict == newest.Outdated
		}
		if err := l.writeRound(ctx, r, winners, failed); err != nil || busy == nil {
			return failed, err
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, fmt.Errorf("another task is still writing the same object: %w", ctx.Err())
		}
		r.toSend, r.toClaim = r.toSend[:0], busy
	}
}

// writeRound calls the sink and adds the failures to failed. It releases the round's claims even if the sink panics.
func (l *lane) writeRound(ctx context.Context, r *round, winners []*entry, failed map[int]error) error {
	answered := false
	defer l.env.Newest.Release(r.changes, func(i int) bool { return answered && failed[r.toClaim[i]] == nil })
	if len(r.toSend) == 0 {
		return nil
	}
	docs := make([]*connector.Document, len(r.toSend))
	for i, at := range r.toSend {
		docs[i] = &winners[at].Doc
	}
	failures, err := l.plan.Write(ctx, docs)
	for i, failure := range failures {
		failed[r.toSend[i]] = failure
	}
	answered = err == nil
	return err
}
