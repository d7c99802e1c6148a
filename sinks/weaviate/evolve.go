package weaviate

import (
	"context"
	"fmt"

	"vecsink/connector"
	"vecsink/record"
)

// A schemaChange is what a collection needs before it can hold a document.
type schemaChange struct {
	target  *collection
	planned *properties
	vectors []connector.Vector
	tenant  string
}

// planChange refuses a document that would not fit even then, so a bad record leaves no trace.
func planChange(c *collection, fields []record.Field, vectors []connector.Vector, tenant string) (*schemaChange, error) {
	planned := newProperties(true, c.properties.definitions())
	planned.plan(fields)
	if n := planned.count(); n > maxProperties && n > c.properties.count() {
		return nil, fmt.Errorf("the collection would have %d properties, and vecsink adds none past %d; "+
			"drop fields whose names are data, or send them as a list", n, maxProperties)
	}
	for _, p := range planned.ordered {
		if len(p.name) > maxPropertyName {
			return nil, fmt.Errorf("the property name %q is longer than Weaviate's %d characters; rename the field", p.name, maxPropertyName)
		}
	}
	if _, err := planned.shape(fields); err != nil {
		return nil, err
	}
	return &schemaChange{target: c, planned: planned, vectors: vectors, tenant: tenant}, nil
}

// split returns the new properties, and the existing ones that gain nested properties.
func (change *schemaChange) split() (added, grown []*property) {
	for _, p := range change.planned.ordered {
		if p.planned {
			added = append(added, p)
		} else if p.hasPlanned() {
			grown = append(grown, p)
		}
	}
	return added, grown
}

func (change *schemaChange) apply(ctx context.Context, c *client) error {
	if err := change.checkVersion(c.version); err != nil {
		return err
	}
	name := change.target.name
	if !change.target.exists {
		return c.createCollection(ctx, name, change.planned, change.vectors, change.tenant != "")
	}
	for _, v := range change.vectors {
		if err := c.addVector(ctx, name, v); err != nil {
			return err
		}
	}
	added, grown := change.split()
	for _, p := range added {
		if err := c.addProperty(ctx, name, p); err != nil {
			return err
		}
	}
	if grown != nil {
		return c.addNested(ctx, change.target, grown, change.tenant)
	}
	return nil
}

// checkVersion returns a fatal error if the server is too old for the change.
func (change *schemaChange) checkVersion(server version) error {
	for _, v := range change.vectors {
		if v.Multi != nil && !server.has(multiVectors) {
			return server.tooOld(multiVectors, describeVector(v.Name)+" is a multi-vector, which", "upgrade it, or leave the field out of vector.fields")
		}
		if change.target.exists && !server.has(addedVectors) {
			return server.tooOld(addedVectors, fmt.Sprintf("adding %s to the collection %s", describeVector(v.Name), change.target.name),
				"upgrade it, or write to a collection that was created with it")
		}
	}
	return nil
}

// failed explains a change that is still needed after it was applied.
func (change *schemaChange) failed() error {
	if _, grown := change.split(); grown != nil {
		return connector.Fatal.Mark(fmt.Errorf("the property %q of %s lacks a nested field of the record, and Weaviate adds one only with "+
			"auto-schema on; turn that on, or use the Flatten$Value transform", grown[0].name, change.target.name))
	}
	return fmt.Errorf("the collection %s does not show the changes made to it yet", change.target.name)
}
