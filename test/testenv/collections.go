package testenv

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

type class struct {
	Class      string
	Properties []property
}

type property struct {
	Name             string
	DataType         []string
	NestedProperties []property
}

// CreateCollection creates a collection from its definition in Weaviate's JSON.
func (s *Store) CreateCollection(t testing.TB, classJSON string) {
	t.Helper()
	require.NoError(t, s.call(t, http.MethodPost, "/v1/schema", classJSON, nil))
}

// PropertyTypes returns each property's data type, with nested ones named as
// "a.b" beside their parent "a". It returns nil if the collection is missing.
func (s *Store) PropertyTypes(t testing.TB, collection string) map[string]string {
	t.Helper()
	definition := s.class(t, collection)
	if definition == nil {
		return nil
	}
	types := map[string]string{}
	addTypes(types, "", definition.Properties)
	return types
}

func addTypes(types map[string]string, prefix string, properties []property) {
	for _, p := range properties {
		types[prefix+p.Name] = p.DataType[0]
		addTypes(types, prefix+p.Name+".", p.NestedProperties)
	}
}

// SetReadOnly makes every shard of a collection read-only, as a full disk does,
// or writable again.
func (s *Store) SetReadOnly(t testing.TB, collection string, readOnly bool) {
	t.Helper()
	body := map[string]string{"status": "READY"}
	if readOnly {
		body["status"] = "READONLY"
	}
	path := "/v1/schema/" + collection + "/shards"
	Eventually(t, Timeout, func() error { // a server that has just started is ready before its shards are
		var shards []struct{ Name string }
		if err := s.call(t, http.MethodGet, path, nil, &shards); err != nil {
			return err
		}
		if len(shards) == 0 {
			return fmt.Errorf("%s has no shards", collection)
		}
		for _, shard := range shards {
			if err := s.call(t, http.MethodPut, path+"/"+shard.Name, body, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

// class returns nil if the collection is missing. Weaviate capitalises the name.
func (s *Store) class(t testing.TB, collection string) *class {
	t.Helper()
	status, reply := s.Do(t, http.MethodGet, "/v1/schema/"+collection, nil)
	if status == http.StatusNotFound {
		return nil
	}
	require.Equal(t, http.StatusOK, status, "%s", reply)
	var definition class
	require.NoError(t, json.Unmarshal(reply, &definition))
	return &definition
}
