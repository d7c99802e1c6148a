package schema

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"vecsink/connector"
)

// The timings and limits of every sink.
const (
	// MaxAge is how old a cached schema may be for a document that fits it. So a drop is noticed within this time.
	MaxAge = 10 * time.Second
	// MaxAgeToRefuse is how old it may be to refuse a document or to plan a change. It is not
	// zero, so that a run of bad records does not cost a call each.
	MaxAgeToRefuse = time.Second

	// maxChanges bounds the changes for one document. A store may take one to create the
	// collection and one to add its fields, and another task may have made the first differently.
	maxChanges = 3
	// maxConflicts bounds the races that one document may lose to other tasks.
	maxConflicts = 20
)

// A Manager keeps the collections of one sink. Its methods may be called concurrently.
type Manager[S Schema, E any] struct {
	store  Store[S, E]
	noun   string
	policy Policy
	host   *connector.Host

	// storeMu is held during every call to store, and so during I/O. It is taken before cacheMu.
	storeMu sync.Mutex
	// cacheMu lets a write find a cached schema without waiting for that I/O. A change to
	// entries or to an entry takes both locks, so either is enough to read them.
	cacheMu sync.Mutex
	entries map[string]*entry[S]
}

// NewManager returns a manager that has read nothing yet. noun is the store's word for a
// collection, such as "table", for messages. With [connector.Host.DryRun] it never calls Apply,
// and goes on as if each change had been made.
func NewManager[S Schema, E any](store Store[S, E], noun string, policy Policy, host *connector.Host) *Manager[S, E] {
	return &Manager[S, E]{store: store, noun: noun, policy: policy, host: host, entries: map[string]*entry[S]{}}
}

// Prepare returns the encoded document, once its collection can hold it. For a document that
// fits the cached schema it does no I/O, and allocates nothing of its own.
func (m *Manager[S, E]) Prepare(ctx context.Context, doc *connector.Document) (E, error) {
	return m.PrepareAhead(ctx, doc, nil)
}

// PrepareAhead is Prepare for a store in which each change is costly. If doc needs a change,
// what the following documents of its collection need is added in the same call of Apply.
func (m *Manager[S, E]) PrepareAhead(ctx context.Context, doc *connector.Document, following []*connector.Document) (E, error) {
	m.storeMu.Lock()
	defer m.storeMu.Unlock()
	var none E
	current, err := m.load(ctx, doc.Collection, MaxAge)
	if err != nil {
		return none, err
	}
	encoded, change, err := m.encode(current, doc)
	if err == nil && change == nil && current.Exists() {
		return encoded, nil
	}
	return m.evolve(ctx, doc, following)
}

// evolve decides on a recent schema, and changes the collection until the document fits. It needs storeMu.
func (m *Manager[S, E]) evolve(ctx context.Context, doc *connector.Document, following []*connector.Document) (E, error) {
	var none E
	var failure error // explains a change that is still needed after it was applied
	changes, conflicts := 0, 0
	for {
		current, err := m.load(ctx, doc.Collection, MaxAgeToRefuse)
		if err != nil {
			return none, err
		}
		encoded, change, err := m.encode(current, doc)
		switch {
		case err != nil:
			return none, err
		case change == nil:
			return encoded, nil
		case conflicts == maxConflicts:
			return none, fmt.Errorf("the %s %s keeps changing", m.noun, current.Name())
		case changes == maxChanges && failure != nil:
			return none, failure
		case changes == maxChanges:
			return none, fmt.Errorf("the %s %s does not show the changes made to it yet", m.noun, current.Name())
		}

		err = m.apply(ctx, doc.Collection, current, m.lookAhead(change.Wanted, doc.Collection, following))
		outcome, isUnconfirmed := errors.AsType[unconfirmed](err)
		switch {
		case errors.Is(err, ErrConflict):
			conflicts++
		case err == nil || isUnconfirmed:
			changes++
			failure = outcome.cause
		default:
			return none, err
		}
	}
}

// encode is the store's Encode under the user's policy.
func (m *Manager[S, E]) encode(current S, doc *connector.Document) (E, *Change[S], error) {
	var none E
	if !current.Exists() && !m.policy.AutoCreate && !doc.Delete {
		return none, nil, connector.Fatal.Mark(fmt.Errorf("the %s %s does not exist; create it, or set %s=true", m.noun, current.Name(), connector.AutoCreate.Name))
	}
	encoded, change, err := m.store.Encode(current, doc)
	switch {
	case err != nil:
		return none, nil, connector.ClassOf(err, connector.BadRecord).Mark(err)
	case change != nil && change.Missing != nil && current.Exists() && !m.policy.AutoEvolve:
		return none, nil, connector.BadRecord.Mark(fmt.Errorf("%w; add it, drop the field, or set %s=true", change.Missing, connector.AutoEvolve.Name))
	default:
		return encoded, change, nil
	}
}

// lookAhead extends wanted for each of the collection's documents in turn. A bad record adds nothing.
func (m *Manager[S, E]) lookAhead(wanted S, collection string, docs []*connector.Document) S {
	for _, doc := range docs {
		if doc.Collection != collection {
			continue
		}
		if _, change, _ := m.encode(wanted, doc); change != nil {
			wanted = change.Wanted
		}
	}
	return wanted
}

// apply makes a change, or in a dry run only remembers it. It needs storeMu.
func (m *Manager[S, E]) apply(ctx context.Context, collection string, current, wanted S) error {
	if m.host.DryRun {
		m.put(collection, entry[S]{schema: wanted, simulated: true})
		return nil
	}
	m.put(collection, entry[S]{schema: current}) // expired, because even a change that fails may be made in part
	return m.store.Apply(ctx, current, wanted)
}
