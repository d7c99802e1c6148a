package testenv_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type fields = map[string]any

func uuid(i int) string { return fmt.Sprintf("00000000-0000-0000-0000-%012d", i) }

func TestMissingCollection(t *testing.T) {
	store := testenv.Weaviate(t)
	assert.Nil(t, store.PropertyTypes(t, "Missing"))
	assert.Empty(t, store.Objects(t, "Missing"))
	assert.Zero(t, store.Count(t, "Missing"))
}

func TestObjectsReadsEveryPage(t *testing.T) {
	store, name := testenv.Weaviate(t), testenv.UniqueName(t, "pages")
	store.CreateCollection(t, `{"class": "`+name+`", "vectorIndexType": "flat", "properties": [
		{"name": "n", "dataType": ["int"]},
		{"name": "a", "dataType": ["object"], "nestedProperties": [{"name": "b", "dataType": ["text[]"]}]}]}`)
	assert.Equal(t, map[string]string{"n": "int", "a": "object", "a.b": "text[]"}, store.PropertyTypes(t, name))
	assert.Zero(t, store.Count(t, name))

	batch := make([]fields, 2100)
	for i := range batch {
		batch[i] = fields{"class": name, "id": uuid(i), "properties": fields{"n": i}, "vector": []int{1, i}}
	}
	status, reply := store.Do(t, http.MethodPost, "/v1/batch/objects?consistency_level=ALL", fields{"objects": batch})
	require.Equal(t, http.StatusOK, status, "%s", reply)

	objects := store.Objects(t, name)
	assert.Equal(t, len(batch), len(objects))
	assert.Equal(t, testenv.Object{Properties: fields{"n": 2099.0}, Vector: []float32{1, 2099}}, objects[uuid(2099)])
	assert.Equal(t, len(batch), store.Count(t, name))
}

func TestTenantObjects(t *testing.T) {
	store, name := testenv.Weaviate(t), testenv.UniqueName(t, "Tenants")
	store.CreateCollection(t, `{"class": "`+name+`", "multiTenancyConfig": {"enabled": true},
		"vectorConfig": {"title": {"vectorizer": {"none": {}}, "vectorIndexType": "flat"}}}`)
	store.Do(t, http.MethodPost, "/v1/schema/"+name+"/tenants", `[{"name": "a"}, {"name": "b"}]`)
	store.Do(t, http.MethodPost, "/v1/objects", fields{"class": name, "id": uuid(1), "tenant": "a", "vectors": fields{"title": []int{1, 2}}})

	assert.Equal(t, fields{"title": []any{1.0, 2.0}}, store.TenantObjects(t, name, "a")[uuid(1)].Vectors)
	assert.Empty(t, store.TenantObjects(t, name, "b"))
	assert.Empty(t, store.TenantObjects(t, name, "missing"))
}

func TestSetReadOnly(t *testing.T) {
	store, name := testenv.Weaviate(t), testenv.UniqueName(t, "Locked")
	store.CreateCollection(t, `{"class": "`+name+`"}`)

	store.SetReadOnly(t, name, true)
	_, reply := store.Do(t, http.MethodPost, "/v1/objects", fields{"class": name})
	assert.Contains(t, string(reply), "read-only")

	store.SetReadOnly(t, name, false)
	store.Do(t, http.MethodPost, "/v1/objects", fields{"class": name})
	assert.Equal(t, 1, store.Count(t, name))
}
