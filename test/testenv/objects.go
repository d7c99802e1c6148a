package testenv

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"testing"
)

const pageSize = 1000

// An Object is what Weaviate holds under one UUID, as encoding/json decodes it.
type Object struct {
	Properties map[string]any
	Vector     []float32
	Vectors    map[string]any
}

// Objects returns all of a collection by UUID, or none if it is missing.
func (s *Store) Objects(t testing.TB, collection string) map[string]Object {
	t.Helper()
	return s.TenantObjects(t, collection, "")
}

// TenantObjects is Objects for one tenant, and returns none if that is missing.
func (s *Store) TenantObjects(t testing.TB, collection, tenant string) map[string]Object {
	t.Helper()
	objects := map[string]Object{}
	definition := s.class(t, collection)
	if definition == nil {
		return objects
	}
	query := url.Values{"class": {definition.Class}, "include": {"vector"}, "limit": {strconv.Itoa(pageSize)}}
	if tenant != "" {
		if status, _ := s.Do(t, http.MethodHead, "/v1/schema/"+definition.Class+"/tenants/"+tenant, nil); status == http.StatusNotFound {
			return objects
		}
		query.Set("tenant", tenant)
	}
	for after := ""; ; {
		query.Set("after", after)
		var page struct {
			Objects []struct {
				ID string
				Object
			}
		}
		// A new collection is in the schema a moment before it can be read.
		Eventually(t, Timeout, func() error {
			return s.call(t, http.MethodGet, "/v1/objects?"+query.Encode(), nil, &page)
		})
		if len(page.Objects) == 0 {
			return objects
		}
		for _, o := range page.Objects {
			objects[o.ID], after = o.Object, o.ID
		}
	}
}

// Count returns the number of objects in a collection without tenants, or zero
// if it is missing. It is much cheaper than Objects.
func (s *Store) Count(t testing.TB, collection string) int {
	t.Helper()
	definition := s.class(t, collection)
	if definition == nil {
		return 0
	}
	query := map[string]string{"query": "{Aggregate{" + definition.Class + "{meta{count}}}}"}
	var count int
	Eventually(t, Timeout, func() error {
		var reply struct {
			Data struct {
				Aggregate map[string][]struct{ Meta struct{ Count int } }
			}
			Errors []struct{ Message string }
		}
		if err := s.call(t, http.MethodPost, "/v1/graphql", query, &reply); err != nil {
			return err
		}
		groups := reply.Data.Aggregate[definition.Class]
		if len(groups) != 1 {
			return fmt.Errorf("count %s: %v", definition.Class, reply.Errors)
		}
		count = groups[0].Meta.Count
		return nil
	})
	return count
}
