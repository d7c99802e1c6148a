package weaviate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"vecsink/connector"
	"vecsink/internal/schema"
	"vecsink/record"
)

// An object is a document in the form that Weaviate takes.
type object struct {
	collection, tenant string
	id                 uuid.UUID
	properties         []record.Field
	vectors            []connector.Vector
	vectorized         bool // its collection has a vectorizer
}

// Prepare encodes the document for its collection, which it creates or extends if need be.
func (s *sink) Prepare(ctx context.Context, doc *connector.Document) error {
	name := s.names.spell(doc.Collection)
	if len(name) > maxCollectionName {
		return connector.BadRecord.Mark(fmt.Errorf("the collection name %q is longer than Weaviate's %d characters; change collection.mapping", name, maxCollectionName))
	}
	doc.Collection = name
	if doc.Tenant != "" && !tenantName.MatchString(doc.Tenant) {
		return connector.BadRecord.Mark(fmt.Errorf("%s is not a tenant name, which has 1 to 64 letters, digits, dashes and underscores",
			record.String(doc.Tenant).Describe()))
	}
	if doc.Delete {
		// An upsert that may overwrite this delete was prepared before it, so its collection is cached.
		c, known := s.schemas.Cached(name)
		doc.Lingers = known && c.hasVectorizer()
		return nil
	}
	o, err := s.schemas.Prepare(ctx, doc)
	if err != nil {
		return err
	}
	doc.Prepared = o
	doc.Lingers = o.vectorized
	doc.Barrier, err = s.lengths.check(o)
	return connector.BadRecord.Mark(err)
}

// Encode implements [schema.Store].
func (s *sink) Encode(c *collection, doc *connector.Document) (*object, *schema.Change[*collection], error) {
	if err := c.checkTenancy(doc); err != nil {
		return nil, nil, connector.Fatal.Mark(err)
	}
	fields := doc.Fields
	if id := doc.IDField; c.exists && id != "" && c.properties.find(id) == nil {
		fields = slices.DeleteFunc(slices.Clone(fields), func(f record.Field) bool { return f.Name == id })
	}
	o := &object{collection: doc.Collection, tenant: doc.Tenant, id: doc.ID, vectorized: c.hasVectorizer()}
	newVectors, err := c.placeVectors(doc, o)
	if err != nil {
		return nil, nil, err
	}
	o.properties, err = c.properties.shape(fields)
	var missing error
	switch {
	case err != nil && !errors.Is(err, errNoProperty):
		return nil, nil, err
	case newVectors != nil:
		missing = fmt.Errorf("the collection has no vector %q", newVectors[0].Name)
	case err != nil:
		missing = err
	case c.exists && (!s.policy.AutoEvolve || !c.lacksDeclared(fields)):
		return o, nil, nil
	}
	wanted, err := c.with(fields, newVectors, doc.Tenant)
	return nil, &schema.Change[*collection]{Wanted: wanted, Missing: missing}, err
}

func (c *collection) checkTenancy(doc *connector.Document) error {
	switch {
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
