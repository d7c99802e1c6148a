package weaviate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"vecsink/connector"
	"vecsink/internal/jsonvalue"
)

// parallelCalls bounds the calls in flight where the API takes one object at a time.
const parallelCalls = 8

// A storedObject is an object as the REST API returns it.
type storedObject struct {
	ID                 string
	Properties, Vector json.RawMessage
	Vectors            map[string]json.RawMessage
	LastUpdateTimeUnix int64
}

func (o *storedObject) decode(at shard) (*connector.Object, error) {
	object := &connector.Object{Collection: at.collection, Tenant: at.tenant, ID: o.ID}
	if o.Properties != nil {
		properties, err := new(jsonvalue.Decoder).Decode(o.Properties)
		if err != nil {
			return nil, fmt.Errorf("the properties of %s: %w", o.ID, err)
		}
		object.Fields = properties.Fields()
	}
	add := func(name string, text json.RawMessage) {
		v := connector.Vector{Name: name}
		if json.Unmarshal(text, &v.Dense) != nil {
			v.Dense = nil
			_ = json.Unmarshal(text, &v.Multi) // otherwise the object has no such vector
		}
		if v.Dimensions() > 0 {
			object.Vectors = append(object.Vectors, v)
		}
	}
	add("", o.Vector)
	for _, name := range slices.Sorted(maps.Keys(o.Vectors)) {
		add(name, o.Vectors[name])
	}
	return object, nil
}

func (s *sink) Property(_, field string) string { return propertyName(field) }

// Read gets each object by its ID, because only that call honors a consistency level. A query is answered from
// one replica's index.
func (s *sink) Read(ctx context.Context, docs []*connector.Document) ([]*connector.Object, error) {
	if err := s.client.checkLoaded(ctx, docs...); err != nil {
		return nil, err
	}
	objects := make([]*connector.Object, len(docs))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelCalls)
	for i, doc := range docs {
		reads.Go(func() (err error) {
			objects[i], err = s.readObject(ctx, shard{collectionName(doc.Collection), doc.Tenant}, doc.ID.String())
			return err
		})
	}
	return objects, reads.Wait()
}

func (s *sink) readObject(ctx context.Context, at shard, id string) (*connector.Object, error) {
	var stored storedObject
	query := at.query(url.Values{"include": {"vector"}, "consistency_level": {s.consistency}})
	found, err := s.callShard(ctx, http.MethodGet, at, s.client.endpoint(query, "objects", at.collection, id), &stored)
	if isDeleteConflict(err) {
		found, err = s.readByMajority(ctx, at, id, &stored)
	}
	if !found {
		return nil, err
	}
	object, err := stored.decode(at)
	if err != nil {
		return nil, err
	}
	return object, s.dropDerived(ctx, object)
}

func (at shard) query(values url.Values) url.Values {
	if at.tenant != "" {
		values.Set("tenant", at.tenant)
	}
	return values
}

// callShard makes a call to a shard, and activates its tenant if necessary.
func (s *sink) callShard(ctx context.Context, method string, at shard, address string, reply any) (found bool, err error) {
	err = s.client.call(ctx, method, address, nil, reply)
	if err != nil && tenantAbsent.MatchString(err.Error()) {
		if exists, err := s.client.activateTenant(ctx, at); err != nil || !exists {
			return false, err
		}
		err = s.client.call(ctx, method, address, nil, reply)
	}
	switch {
	case errors.Is(err, errNotFound):
		return false, nil
	case is[invalidRequest](err):
		return false, s.client.confirmAbsent(ctx, at.collection, err)
	default:
		return err == nil, err
	}
}

func is[T error](err error) bool {
	_, found := errors.AsType[T](err)
	return found
}

func (s *sink) Scan(ctx context.Context, collection, tenant string, visit func([]connector.Object) error) error {
	const pageSize = 1000
	at := shard{collectionName(collection), tenant}
	if target, err := s.client.readCollection(ctx, at.collection); err != nil || !target.exists {
		return err
	}
	if err := s.client.checkLoaded(ctx, &connector.Document{Collection: collection, Tenant: tenant}); err != nil {
		return err
	}
	query := at.query(url.Values{"class": {at.collection}, "include": {"vector"}, "limit": {strconv.Itoa(pageSize)}, "after": {""}})
	for {
		var page struct{ Objects []storedObject }
		if _, err := s.callShard(ctx, http.MethodGet, at, s.client.endpoint(query, "objects"), &page); err != nil || len(page.Objects) == 0 {
			return err
		}
		objects := make([]connector.Object, len(page.Objects))
		for i := range objects {
			object, err := page.Objects[i].decode(at)
			if err == nil {
				err = s.dropDerived(ctx, object)
			}
			if err != nil {
				return err
			}
			objects[i] = *object
		}
		query.Set("after", objects[len(objects)-1].ID)
		if err := visit(objects); err != nil {
			return err
		}
	}
}
