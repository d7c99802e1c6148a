package baseline

import (
	"context"
	"errors"
	"fmt"

	"vecsink/connector"
)

// A connector can delete all of a collection's sentinels itself, and store nothing afterwards. If a task
// then finds the collection empty, the connector may have deleted every object, or the collection may have
// been dropped. Only a verify can tell, so the connector counts as unverified until one has.

// A purge records that the connector has deleted a sentinel of the collection.
type purge struct {
	Collection string `json:"collection"`
	// FoundEmpty says that a task has since found the collection empty, with no sentinel left.
	FoundEmpty bool `json:"found_empty,omitempty"`
}

func purgeEntry(collection string) string { return "purge." + digest(collection) }

// notePurge adds the record that these sentinels of one collection are deleted, unless the baseline has it.
func (b *Baseline) notePurge(changes edit, deleted []Sentinel) {
	if len(deleted) == 0 || deleted[0].Tenant != "" { // a tenant may be deleted at will
		return
	}
	name := purgeEntry(deleted[0].Collection)
	if b.entry(name).Purge == nil {
		changes[name] = &entry{Purge: &purge{Collection: deleted[0].Collection}}
	}
}

// checkPurged records each collection that has no sentinel left and is empty. A task calls it before its first write.
func (g *Guard) checkPurged(ctx context.Context) error {
	b, changes := g.store.Get(), edit{}
	for _, p := range b.purges {
		if !p.FoundEmpty && len(b.sentinels[p.Collection]) == 0 && g.isEmpty(ctx, p.Collection) {
			changes[purgeEntry(p.Collection)] = &entry{Purge: &purge{Collection: p.Collection, FoundEmpty: true}}
		}
	}
	return g.store.write(ctx, b.epoch, changes)
}

// isEmpty reports whether the store says that the collection has no object.
func (g *Guard) isEmpty(ctx context.Context, collection string) (empty bool) {
	scanner := g.config.Sink.Scanner
	if scanner == nil || g.config.Sink.Probe != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var err error
	defer recoverInto(&err)
	err = scanner.Scan(ctx, collection, "", func(page []connector.Object) error {
		if len(page) > 0 {
			return errEnough
		}
		return nil
	})
	return err == nil || errors.Is(err, connector.ErrVanished)
}

// foundEmpty returns a risk for each collection that may have lost its objects.
func (b *Baseline) foundEmpty() (risks []Risk) {
	for _, p := range b.purges {
		if p.FoundEmpty {
			risks = append(risks, Risk{
				Reason: fmt.Sprintf("The collection %s was found empty, and the connector cannot tell whether its own deletes emptied it", p.Collection),
				Code:   digest("empty", p.Collection)[:codeLength],
			})
		}
	}
	return risks
}
