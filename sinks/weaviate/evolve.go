package weaviate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"vecsink/connector"
	"vecsink/internal/schema"
	"vecsink/record"
)

// maxProperties stops a map with endless keys from growing a collection until Weaviate fails.
const maxProperties = 2000

// with returns the collection as it is once it can hold the fields and the vectors. It fails if
// the fields would not fit even then.
func (c *collection) with(fields []record.Field, vectors []connector.Vector, tenant string) (*collection, error) {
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
	wanted := *c
	wanted.exists = true
	wanted.tenants = tenant != ""
	wanted.sampleTenant = tenant
	wanted.properties = newProperties(true, planned.definitions())
	wanted.vectors = slices.Clone(c.vectors)
	wanted.isMulti = maps.Clone(c.isMulti)
	for _, v := range vectors {
		wanted.vectors = append(wanted.vectors, v.Name)
		wanted.isMulti[v.Name] = v.Multi != nil
	}
	return &wanted, nil
}

// Apply implements [schema.Store].
func (s *sink) Apply(ctx context.Context, current, wanted *collection) error {
	if err := s.client.version.checkNewVectors(current, wanted); err != nil {
		return err
	}
	if !current.exists {
		return s.client.createCollection(ctx, wanted)
	}
	for _, name := range wanted.vectors[len(current.vectors):] {
		if err := s.client.addVector(ctx, wanted, name); err != nil {
			return err
		}
	}
	var extended []record.Field // a sample for each property that gains nested ones
	for _, p := range wanted.properties.ordered {
		existing := current.properties.named(p.name)
		if existing == nil {
			if err := s.client.addProperty(ctx, wanted.name, p); err != nil {
				return err
			}
		} else if p.nested != nil && p.nested.count() > existing.nested.count() {
			extended = append(extended, record.Field{Name: p.name, Value: p.sample(existing)})
		}
	}
	if extended == nil {
		return nil
	}
	return s.client.addNested(ctx, wanted, extended)
}

// checkNewVectors returns a fatal error if the server is too old for the vectors that wanted adds.
func (v version) checkNewVectors(current, wanted *collection) error {
	for _, name := range wanted.vectors[len(current.vectors):] {
		if wanted.isMulti[name] && !v.has(multiVectors) {
			return v.tooOld(multiVectors, describeVector(name)+" is a multi-vector, which", "upgrade it, or leave the field out of vector.fields")
		}
		if current.exists && !v.has(addedVectors) {
			return v.tooOld(addedVectors, fmt.Sprintf("adding %s to the collection %s", describeVector(name), current.name),
				"upgrade it, or write to a collection that was created with it")
		}
	}
	return nil
}

// defineVector leaves the index type to the server where it can.
func (c *client) defineVector(multi bool) vectorDefinition {
	d := vectorDefinition{Vectorizer: map[string]any{"none": struct{}{}}}
	d.IndexConfig.Multi.Enabled = multi
	if multi || !c.version.has(defaultIndexType) {
		d.VectorIndexType = "hnsw" // no other takes multi-vectors
	}
	return d
}

func (c *client) createCollection(ctx context.Context, wanted *collection) error {
	d := collectionDefinition{
		Class: wanted.name, Properties: wanted.properties.definitions(), Vectors: map[string]vectorDefinition{},
		Tenants: tenancyDefinition{Enabled: wanted.tenants, AutoCreate: wanted.tenants, AutoActivate: wanted.tenants},
	}
	if c.version.has(timeBasedDeletes) {
		// Without it, a replica that has missed a delete makes reads of that object fail.
		d.Replication.DeletionStrategy = timeBasedResolution
	}
	for _, name := range wanted.vectors {
		if name == "" {
			d.Vectorizer = "none" // the server's default would mix another model's vectors in
		} else {
			d.Vectors[name] = c.defineVector(wanted.isMulti[name])
		}
	}
	return c.changeSchema(ctx, http.MethodPost, c.endpoint(nil, "schema"), d)
}

func (c *client) addProperty(ctx context.Context, collection string, p *property) error {
	return c.changeSchema(ctx, http.MethodPost, c.endpoint(nil, "schema", collection, "properties"), p.definition())
}

// addVector sends the whole collection back, as the API has no call for one vector.
func (c *client) addVector(ctx context.Context, wanted *collection, name string) error {
	address := c.endpoint(nil, "schema", wanted.name)
	var whole map[string]json.RawMessage
	if err := c.call(ctx, http.MethodGet, address, nil, &whole); err != nil {
		return err
	}
	var vectors map[string]json.RawMessage
	_ = json.Unmarshal(whole["vectorConfig"], &vectors)
	if vectors == nil {
		vectors = map[string]json.RawMessage{}
	}
	if vectors[name] != nil {
		return nil
	}
	vectors[name], _ = json.Marshal(c.defineVector(wanted.isMulti[name]))
	whole["vectorConfig"], _ = json.Marshal(vectors)
	return c.changeSchema(ctx, http.MethodPut, address, whole)
}

// permanentRefusal matches the 422s that no retry fixes. The others are temporary failures of a cluster.
var permanentRefusal = regexp.MustCompile(`(?i)similar class|not a valid|reserved|not allowed|not supported|immutable|maximum number|limit`)

// changeSchema treats "already exists" as success, because another task may have made the change first.
func (c *client) changeSchema(ctx context.Context, method, address string, body any) error {
	err := c.call(ctx, method, address, body, nil)
	if is[invalidRequest](err) {
		if permanentRefusal.MatchString(err.Error()) {
			return connector.Fatal.Mark(err)
		}
		if alreadyExists.MatchString(err.Error()) {
			return nil
		}
	}
	return err
}

var alreadyExists = regexp.MustCompile(`already (exists|in use)`)

// addNested adds properties within existing ones. The schema API cannot do that. Only
// auto-schema can, and it infers types from values, so it is sent an object made of samples.
func (c *client) addNested(ctx context.Context, wanted *collection, samples []record.Field) error {
	sample := &object{collection: wanted.name, tenant: wanted.sampleTenant, properties: samples}
	if _, err := (restBatches{c}).put(ctx, []*object{sample}); err != nil {
		return fmt.Errorf("adding nested properties: %w", err)
	}
	return schema.Unconfirmed(connector.Fatal.Mark(fmt.Errorf("the property %q of %s lacks a nested field of the record, and Weaviate adds one only with "+
		"auto-schema on; turn that on, or use the Flatten$Value transform", samples[0].Name, wanted.name)))
}

// sample returns a value from which auto-schema infers p's type, or a type that holds it as well.
// existing is p as Weaviate has it, or nil if p is new.
//
// The sample includes the existing nested properties, because the new ones alone could pass for
// a location. They get values of the wrong type, which makes Weaviate refuse to store the sample.
func (p *property) sample(existing *property) record.Value {
	if existing != nil && p.base == typeBoolean {
		return record.String("not a boolean")
	}
	if existing != nil && p.base != typeObject {
		return record.Bool(true)
	}
	var v record.Value
	switch p.base {
	case typeObject:
		var fields []record.Field
		for _, inner := range p.nested.ordered {
			var existingInner *property
			if existing != nil {
				existingInner = existing.nested.named(inner.name)
			}
			fields = append(fields, record.Field{Name: inner.name, Value: inner.sample(existingInner)})
		}
		v = record.Struct(fields)
	case typeInt, typeNumber:
		v = record.Float(0.5)
	case typeBoolean:
		v = record.Bool(true)
	case typeDate:
		v = record.String("2000-01-01T00:00:00Z")
	case typeUUID:
		v = record.String("00000000-0000-4000-8000-000000000000")
	default:
		v = record.String("text")
	}
	if p.list {
		return record.List([]record.Value{v})
	}
	return v
}
