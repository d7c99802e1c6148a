package baseline

import (
	"context"
	"fmt"
)

// A task that finds objects which searches miss, and cannot repair them, records their collection.
// The connector then counts as unverified until a verify has searched for every object.

// NoteUnfindable records that searches miss some objects of the collection.
func (s *Store) NoteUnfindable(ctx context.Context, collection string) error {
	return s.write(ctx, s.Get().epoch, edit{"unfindable." + digest(collection): {Unfindable: &collection}})
}

// NoteAllFound records that searches have found every object of the connector.
func (s *Store) NoteAllFound(ctx context.Context) error {
	b, err := s.Latest(ctx)
	if err != nil {
		return err
	}
	changes := edit{}
	for name, e := range b.entries {
		if e.Unfindable != nil {
			changes[name] = nil
		}
	}
	return s.write(ctx, b.epoch, changes)
}

// unfindable returns a risk for each collection in which searches miss objects.
// A reset of the offsets does not clear them, as writing an object again does not index it again.
func (b *Baseline) unfindable() (risks []Risk) {
	for _, e := range b.entries {
		if e.Unfindable != nil {
			risks = append(risks, Risk{
				Reason: fmt.Sprintf("Searches miss some objects of the collection %s, probably since the store crashed", *e.Unfindable),
				Code:   digest("unfindable", *e.Unfindable)[:codeLength], SearchAll: true,
			})
		}
	}
	return risks
}
