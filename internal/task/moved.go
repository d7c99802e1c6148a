package task

import (
	"context"
	"fmt"
	"hash/maphash"

	"vecsink/connector"
	"vecsink/internal/delivery/newest"
)

var objectSeed = maphash.MakeSeed()

func (e *entry) change() newest.Change {
	const odd = 0x9e3779b97f4a7c15 // so that a collection and a tenant of one name do not cancel out
	hash := maphash.Bytes(objectSeed, e.doc.ID[:]) ^ maphash.String(objectSeed, e.doc.Collection) ^ odd*maphash.String(objectSeed, e.doc.Tenant)
	return newest.Change{Object: hash, Version: newest.VersionOf(e.message)}
}

// competes reports whether a record of another partition can replace the entry's change.
func (e *entry) competes() bool { return !e.doc.Positional && !e.doc.Append }

// outdates reports whether e stays although other comes after it.
func (e *entry) outdates(other *entry) bool {
	return !samePartition(e.message, other.message) && newest.VersionOf(e.message).Outdates(newest.VersionOf(other.message))
}

// A round is one call of the sink's Write for a batch. Its indexes are those of the batch's winners.
type round struct {
	sent    []int
	claimed []int
	changes []newest.Change // of those claimed
}

// write sends the winners of a batch, and returns the refusals by index. It sends none whose object has
// a newer version from another partition, and marks that one outdated. One whose object another task is
// writing goes in a further round, when that write is over.
func (l *lane) write(ctx context.Context, r *round, winners []*entry) (failed map[int]error, err error) {
	failed = map[int]error{}
	r.sent, r.claimed = r.sent[:0], r.claimed[:0]
	for i, e := range winners {
		if e.competes() {
			r.claimed = append(r.claimed, i)
		} else {
			r.sent = append(r.sent, i)
		}
	}
	for {
		r.changes = r.changes[:0]
		for _, at := range r.claimed {
			r.changes = append(r.changes, winners[at].change())
		}
		retry := l.env.Newest.Claim(r.changes)
		var busy []int
		for i, at := range r.claimed {
			switch r.changes[i].Verdict {
			case newest.Write:
				r.sent = append(r.sent, at)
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
		case <-retry:
		case <-ctx.Done():
			return nil, fmt.Errorf("another task is still writing the same object: %w", ctx.Err())
		}
		r.sent, r.claimed = r.sent[:0], busy
	}
}

// writeRound adds the round's refusals to failed, and releases its claims even if the sink panics.
func (l *lane) writeRound(ctx context.Context, r *round, winners []*entry, failed map[int]error) error {
	answered := false
	defer l.env.Newest.Release(r.changes, func(i int) bool { return answered && failed[r.claimed[i]] == nil })
	if len(r.sent) == 0 {
		return nil
	}
	docs := make([]*connector.Document, len(r.sent))
	for i, at := range r.sent {
		docs[i] = &winners[at].doc
	}
	refused, err := l.plan.write(ctx, docs)
	for i, refusal := range refused {
		failed[r.sent[i]] = refusal
	}
	answered = err == nil
	return err
}
