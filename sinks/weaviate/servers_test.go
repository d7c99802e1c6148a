package weaviate_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/mod/semver"

	"vecsink/connector"
	"vecsink/test/testenv"
)

// serverHas reports whether the server under test is that release or a later one.
func serverHas(version string) bool { return semver.Compare(testenv.WeaviateVersion(), version) >= 0 }

func ofVersion(version string) map[string]reply {
	return map[string]reply{"GET /v1/meta": {http.StatusOK, fmt.Sprintf(`{"version": %q}`, version)}}
}

func TestAServerThatIsTooOldIsRefused(t *testing.T) {
	store := testenv.Weaviate(t)
	err := newSink(t, replying(t, store, ofVersion("1.24.26")), "").Open(t.Context())
	require.ErrorContains(t, err, "vecsink needs Weaviate 1.25.0 or later, and the server is 1.24.26")
	require.Equal(t, connector.Fatal, connector.ClassOf(err, connector.Transient))

	for _, version := range []string{"1.25.0", "1.100.0", "1.39.0-rc.1", "2.0.0", "unknown"} {
		require.NoError(t, newSink(t, replying(t, store, ofVersion(version)), "").Open(t.Context()), version)
	}
}

func TestAVectorThatNeedsANewerServerNamesItsVersion(t *testing.T) {
	store := testenv.Weaviate(t)
	w := writerAt(t, replying(t, store, ofVersion("1.28.4")), "")
	w.failsTask("multi-vector, which needs Weaviate 1.29.0", w.doc("a", `{"n": 1}`, connector.Vector{Name: "tokens", Multi: [][]float32{{1, 2}}}))
	w.store(w.doc("a", `{"n": 1}`, connector.Vector{Name: "title", Dense: []float32{1, 2}}))
	w.failsTask("needs Weaviate 1.31.0", w.doc("a", `{"n": 1}`, connector.Vector{Name: "body", Dense: []float32{1, 2}}))
}

func TestAddingNestedPropertiesStoresNoOtherObject(t *testing.T) {
	store := testenv.Weaviate(t)
	for _, vector := range []connector.Vector{dense(1, 2), {Name: "title", Dense: []float32{1, 2}}} {
		w := writerOn(t, store, true)
		w.store(w.doc("a", `{"a": {"on": true}, "b": [{"c": {"d": "x"}}]}`, vector))
		w.store(w.doc("a", `{"a": {"on": true, "n": 1}}`, vector))
		w.store(w.doc("a", `{"b": [{"c": {"e": [true]}}]}`, vector))

		require.Len(t, store.Objects(t, w.collection), 1)
		require.Equal(t, map[string]string{
			"a": "object", "a.on": "boolean", "a.n": "number", "b": "object[]", "b.c": "object", "b.c.d": "text", "b.c.e": "boolean[]",
		}, store.PropertyTypes(t, w.collection))
	}
}

func TestTenantsAreCreatedAndActivated(t *testing.T) {
	store := testenv.Weaviate(t)
	for name, old := range map[string]bool{"this server": false, "one without GET on a tenant": true} {
		t.Run(name, func(t *testing.T) {
			replies := map[string]reply{}
			if old {
				replies = ofVersion("1.27.0")
			}
			w := writerAt(t, replying(t, store, replies), store.GRPCAddr)
			w.tenant = "acme"
			tenants := "/v1/schema/" + w.collection + "/tenants"
			if old {
				replies["GET "+tenants+"/acme"] = reply{http.StatusMethodNotAllowed, `{"code":405,"message":"method GET is not allowed, but [HEAD] are"}`}
			}
			sleep := func() {
				status, body := store.Do(t, http.MethodPut, tenants, `[{"name": "acme", "activityStatus": "COLD"}]`)
				require.Equal(t, http.StatusOK, status, "%s", body)
			}
			store.CreateCollection(t, `{"class": "`+w.collection+`", "multiTenancyConfig": {"enabled": true}}`)

			w.store(w.doc("a", ""))
			require.Nil(t, w.read("a"))
			w.store(w.items(0, 2)...)
			sleep()
			w.store(w.items(2, 1)...)
			sleep()
			w.store(w.doc("0", ""))
			sleep()
			require.NotNil(t, w.read("1"))
			require.Len(t, store.TenantObjects(t, w.collection, "acme"), 2)
		})
	}
}

// The replies are those of 1.39.0. TestNewest... provoke them on a server that has such limits.
func TestALimitThatTheOperatorHasSetFailsTheTask(t *testing.T) {
	store := testenv.Weaviate(t)
	limit := func(what string) reply {
		return reply{http.StatusTooManyRequests, fmt.Sprintf(
			`{"errorCode":"USAGE_LIMIT_EXCEEDED","limit":"%s","message":"%[1]s count limit of 1 reached for this instance.","value":1}`, what)}
	}
	for _, c := range []struct {
		route, want string
		reply
	}{
		{"POST /v1/schema", "collections count limit of 1 reached", limit("collections")},
		{"POST /v1/batch/objects", "objects count limit of 1 reached", limit("objects")},
		{"POST /v1/batch/objects", "objects count limit of 1 reached", refusedObject("objects count limit of 1 reached for this instance.")},
		{"POST /v1/schema", "Ask for a larger plan", reply{
			http.StatusUnprocessableEntity,
			`{"allowed":["hfresh"],"error":null,"errorCode":"CONFIG_NOT_ALLOWED","message":"Ask for a larger plan.","restriction":"vector_index_type","value":"hnsw"}`,
		}},
	} {
		w := writerAt(t, replying(t, store, map[string]reply{c.route: c.reply}), "")
		w.failsTask(c.want, w.items(0, 1)...)
	}

	w := writerAt(t, replying(t, store, map[string]reply{"POST /v1/schema": {http.StatusTooManyRequests, "slow down"}}), "")
	_, err := w.try(w.items(0, 1)...)
	require.ErrorContains(t, err, "slow down")
	require.Equal(t, connector.Transient, connector.ClassOf(err, connector.Transient), "a rate limit passes")
}

// refusedObject is the reply to a batch of one.
func refusedObject(message string) reply {
	return reply{http.StatusOK, fmt.Sprintf(`[{"result": {"status": "FAILED", "errors": {"error": [{"message": %q}]}}}]`, message)}
}

// TestCluster... provoke this on three nodes.
func TestAReplicasRefusalOfAVectorIsABadRecord(t *testing.T) {
	message := `conflict "Validate vector index for ` + idOf("0") + `: new node has a vector with length 16. Existing nodes have vectors with length 3"`
	for _, message := range []string{message + ": <nil>", message} { // of 1.35.2 and of 1.39.0
		w := writerAt(t, replying(t, testenv.Weaviate(t), map[string]reply{"POST /v1/batch/objects": refusedObject(message)}), "")
		failed, err := w.try(w.items(0, 1)...)
		require.NoError(t, err)
		require.ErrorIs(t, failed[0], connector.ErrDimensions)
		require.Equal(t, connector.BadRecord, connector.ClassOf(failed[0], connector.Transient))
	}
}

// TestCluster... provoke this on three nodes.
func TestADeleteInAReplicatedCollectionDoesNotTrustNoMatches(t *testing.T) {
	store := testenv.Weaviate(t)
	first := writerOn(t, store, false)
	first.store(first.items(0, 2)...)

	w := writerAt(t, replying(t, store, map[string]reply{
		"GET /v1/schema/" + first.collection: {http.StatusOK, `{"class": "` + first.collection + `", "replicationConfig": {"factor": 3}}`},
		"DELETE /v1/batch/objects":           {http.StatusOK, `{"results": {"failed": 0, "limit": 10000, "matches": 0, "objects": null, "successful": 0}}`},
	}), "")
	w.collection = first.collection
	w.store(w.doc("0", ""), w.doc("never there", ""))
	require.Nil(t, first.read("0"))
	require.NotNil(t, first.read("1"))
}

type storedClass struct {
	VectorConfig      map[string]struct{ VectorIndexType string }
	ReplicationConfig struct {
		Factor           int
		DeletionStrategy string
	}
}

func classOf(t *testing.T, store *testenv.Store, collection string) (class storedClass) {
	_, body := store.Do(t, http.MethodGet, "/v1/schema/"+collection, nil)
	require.NoError(t, json.Unmarshal(body, &class))
	return class
}

func TestANewCollectionResolvesMissedDeletesByTime(t *testing.T) {
	store := testenv.Weaviate(t)
	w := writerOn(t, store, true)
	w.store(w.items(0, 1)...)
	replication := classOf(t, store, w.collection).ReplicationConfig
	require.Equal(t, 1, replication.Factor)
	require.Equal(t, serverHas("v1.28.0"), replication.DeletionStrategy == "TimeBasedResolution")
}
