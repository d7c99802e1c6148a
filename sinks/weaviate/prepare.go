package weaviate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"vecsink/connector"
	"vecsink/record"
)

// An object is a document in the form that Weaviate takes.
type object struct {
	collection, tenant string
	id                 uuid.UUID
	properties         []record.Field
	vectors            []connector.Vector
}

const (
	// How old the knowledge of a collection may be to accept a record, and to refuse one.
	trustFor  = 10 * time.Second
	refuseFor = time.Second

	// maxProperties stops a map with endless keys from growing a collection until Weaviate fails.
	maxProperties = 2000
	// maxNames bounds the caches that are keyed by collection.
	maxNames = 10_000
)

// Prepare shapes the document for its collection, which it creates or extends if need be.
func (s *sink) Prepare(ctx context.Context, doc *connector.Document) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	name, known := s.names[doc.Collection]
	if !known {
		name = collectionName(doc.Collection)
		if len(name) > maxCollectionName {
			return connector.BadRecord.Mark(fmt.Errorf("the collection name %q is longer than Weaviate's %d characters; change collection.mapping", name, maxCollectionName))
		}
		if len(s.names) >= maxNames {
			clear(s.names)
			clear(s.collections)
			clear(s.seen)
		}
		s.names[strings.Clone(doc.Collection)] = name
	}
	doc.Collection = name
	if doc.Tenant != "" && !tenantName.MatchString(doc.Tenant) {
		return connector.BadRecord.Mark(fmt.Errorf("%s is not a tenant name, which has 1 to 64 letters, digits, dashes and underscores",
			record.String(doc.Tenant).Describe()))
	}
	if doc.Delete {
		return nil
	}
	o, err := s.prepare(ctx, doc, trustFor)
	if err != nil {
		return err
	}
	doc.Prepared = o
	doc.Barrier, err = s.lengths.check(o)
	return connector.BadRecord.Mark(err)
}

// prepare needs s.mu. It reads the collection again if what it knows is older than maxAge.
func (s *sink) prepare(ctx context.Context, doc *connector.Document, maxAge time.Duration) (*object, error) {
	for changes := 0; ; {
		c, err := s.collection(ctx, doc.Collection, maxAge)
		if err != nil {
			return nil, err
		}
		o, change, err := s.fit(c, doc)
		switch {
		case err == nil && change == nil:
			return o, nil
		case time.Since(c.read) > refuseFor:
			maxAge = refuseFor
			continue
		case err != nil:
			return nil, err
		case changes == 2: // the first may lose a race with another task
			return nil, change.failed()
		}
		changes++
		if s.host.DryRun {
			s.collections[doc.Collection] = change.pretend()
			continue
		}
		delete(s.collections, doc.Collection)
		if err := change.apply(ctx, s.client); err != nil {
			return nil, err
		}
	}
}

// collection needs s.mu.
func (s *sink) collection(ctx context.Context, name string, maxAge time.Duration) (*collection, error) {
	if c := s.collections[name]; c != nil && time.Since(c.read) <= maxAge {
		return c, nil
	}
	c, err := s.client.readCollection(ctx, name)
	if err == nil {
		err = s.checkSame(name, c)
	}
	if err == nil {
		s.collections[name] = c
	}
	return c, err
}

// An origin tells a collection from one that auto-schema made in its place.
type origin struct{ target, guessed string }

// checkSame needs s.mu. It fails the task if the collection has been dropped.
func (s *sink) checkSame(name string, c *collection) error {
	switch before, existed := s.seen[name]; {
	case existed && !c.exists:
		return connector.Vanished("the collection "+name, "")
	case existed && c.name == before.target && c.guessed != "" && c.guessed != before.guessed:
		return connector.Vanished("the collection "+name, "Weaviate's auto-schema has made it anew with guessed types, so drop it once more")
	case c.exists:
		s.seen[name] = origin{c.name, c.guessed}
	}
	return nil
}

// fit returns the document's object, or else the change that the collection needs first.
func (s *sink) fit(c *collection, doc *connector.Document) (*object, *schemaChange, error) {
	if err := s.checkTarget(c, doc); err != nil {
		return nil, nil, connector.Fatal.Mark(err)
	}
	fields := doc.Fields
	if id := doc.IDField; c.exists && id != "" && c.properties.find(id) == nil {
		fields = slices.DeleteFunc(slices.Clone(fields), func(f record.Field) bool { return f.Name == id })
	}
	o := &object{collection: doc.Collection, tenant: doc.Tenant, id: doc.ID}
	newVectors, err := c.placeVectors(doc, o)
	if err != nil {
		return nil, nil, err
	}
	o.properties, err = c.properties.shape(fields)
	mayGrow := !c.exists || s.autoEvolve
	switch {
	case err != nil && !errors.Is(err, errNoProperty):
		return nil, nil, connector.BadRecord.Mark(err)
	case !mayGrow && newVectors != nil:
		err = fmt.Errorf("the collection has no vector %q", newVectors[0].Name)
		fallthrough
	case !mayGrow && err != nil:
		return nil, nil, connector.BadRecord.Mark(fmt.Errorf("%w; add it, drop the field, or set %s=true", err, connector.AutoEvolve.Name))
	case err != nil || !c.exists || newVectors != nil || mayGrow && c.lacksDeclared(fields):
		change, err := planChange(c, fields, newVectors, doc.Tenant)
		return nil, change, connector.BadRecord.Mark(err)
	}
	return o, nil, nil
}

func (s *sink) checkTarget(c *collection, doc *connector.Document) error {
	switch {
	case !c.exists && !s.autoCreate:
		return fmt.Errorf("the collection %s does not exist; create it, or set %s=true", c.name, connector.AutoCreate.Name)
	case c.exists && c.tenants && doc.Tenant == "":
		return fmt.Errorf("the collection %s has tenants; set tenant.field, tenant.header or tenant.mapping", c.name)
	case c.exists && !c.tenants && doc.Tenant != "":
		return fmt.Errorf("the collection %s has no multi-tenancy; remove the tenant key, or write to another collection", c.name)
	default:
		return nil
	}
}

// lacksDeclared reports whether a null or empty field has a type by its schema, but no property.
func (c *collection) lacksDeclared(fields []record.Field) bool {
	for i := range fields {
		if f := &fields[i]; f.Value.Schema() != nil && isBlank(f.Value) && c.properties.find(f.Name) == nil {
			trial := newProperties(true, nil)
			trial.plan(fields[i : i+1])
			if len(trial.ordered) > 0 {
				return true
			}
		}
	}
	return false
}
