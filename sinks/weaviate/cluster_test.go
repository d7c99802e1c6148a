//go:build full

package weaviate_test

import (
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"vecsink/connector"
	"vecsink/test/testenv"
)

// These tests start three nodes, so "make test-weaviate" runs them and CI does not.

func TestClusterPassesTheSuite(t *testing.T) {
	nodes := testenv.NewWeaviateCluster(t)
	runSuite(t, nodes[0], func(t *testing.T, collection string) { alignReplicas(t, nodes, collection) })
}

// alignReplicas returns once all nodes hold the same. A write waits for two replicas, a scan or
// search may ask the third, and that may have missed the write until a read repairs it.
func alignReplicas(t *testing.T, nodes []*testenv.Store, collection string) {
	testenv.Eventually(t, testenv.Timeout, func() error {
		differing := map[string]bool{}
		first := nodes[0].Objects(t, collection)
		for _, node := range nodes[1:] {
			other := node.Objects(t, collection)
			for _, id := range slices.AppendSeq(slices.Collect(maps.Keys(first)), maps.Keys(other)) {
				if !reflect.DeepEqual(first[id], other[id]) {
					differing[id] = true
				}
			}
		}
		for id := range differing {
			nodes[0].Do(t, http.MethodGet, "/v1/objects/"+strings.ToUpper(collection[:1])+collection[1:]+"/"+id+"?consistency_level=ALL", nil)
		}
		if len(differing) > 0 {
			return fmt.Errorf("the replicas differ in %d objects", len(differing))
		}
		return nil
	})
}

// heldBy returns the nodes that have the key's object on their own disks.
func heldBy(t *testing.T, via *testenv.Store, collection, key string, nodes ...string) (holders []string) {
	for _, node := range nodes {
		testenv.Eventually(t, testenv.Timeout, func() error {
			status, body := via.Do(t, http.MethodGet, "/v1/objects/"+collection+"/"+idOf(key)+"?node_name="+node, nil)
			if status == http.StatusOK {
				holders = append(holders, node)
			} else if status != http.StatusNotFound {
				return fmt.Errorf("%s answers %d: %s", node, status, body)
			}
			return nil
		})
	}
	return holders
}

// awaitReplicas returns once every node has the key's object. A write waits only for a quorum.
func awaitReplicas(t *testing.T, via *testenv.Store, collection, key string) {
	testenv.Eventually(t, testenv.Timeout, func() error {
		if holders := heldBy(t, via, collection, key, "node1", "node2", "node3"); len(holders) < 3 {
			return fmt.Errorf("only %v have it", holders)
		}
		return nil
	})
}

// createOnAll creates the writer's collection with these further settings, and waits until every node takes writes to it.
func createOnAll(t *testing.T, nodes []*testenv.Store, w *writer, settings string) {
	nodes[0].CreateCollection(t, `{"class": "`+w.collection+`", "shardingConfig": {"desiredCount": 1}`+settings+`}`)
	for _, node := range nodes {
		node.Objects(t, w.collection)
	}
}

func TestClusterWithANodeDown(t *testing.T) {
	nodes := testenv.NewWeaviateCluster(t)
	writers := map[bool]*writer{true: writerOn(t, nodes[0], true), false: writerOn(t, nodes[0], false)}
	for _, w := range writers {
		w.store(w.items(0, 3)...)
		require.Equal(t, 3, classOf(t, nodes[0], w.collection).ReplicationConfig.Factor)
	}
	nodes[2].Kill()

	overEachAPI(t, func(t *testing.T, overGRPC bool) {
		w := writerOn(t, nodes[0], overGRPC) // which has not learnt the length, so the replicas judge it
		w.collection = writers[overGRPC].collection
		failed, err := w.writeWithRetries(w.items(3, 1)[0], w.doc("1", `{"n": 1}`, dense(1, 2)), w.doc("0", ""), w.doc("never there", ""))
		require.NoError(t, err)
		require.Len(t, failed, 1)
		require.ErrorIs(t, failed[1], connector.ErrDimensions)
		require.Equal(t, connector.BadRecord, connector.ClassOf(failed[1], connector.Transient))

		require.Empty(t, heldBy(t, nodes[0], w.collection, "0", "node1", "node2"))
		require.Len(t, heldBy(t, nodes[0], w.collection, "3", "node1", "node2"), 2)
		require.Len(t, w.read("1").Vectors[0].Dense, 16)
	})
}

func TestClusterReadsPastAReplicaThatMissedADelete(t *testing.T) {
	nodes := testenv.NewWeaviateCluster(t)
	theirs := writerOn(t, nodes[0], true)
	writers := []*writer{writerOn(t, nodes[0], true), writerOn(t, nodes[0], false), theirs}
	createOnAll(t, nodes, theirs, `, "replicationConfig": {"factor": 3, "deletionStrategy": "NoAutomatedResolution"}`)
	for _, w := range writers {
		w.store(w.items(0, 2)...)
		for _, key := range []string{"0", "1"} {
			awaitReplicas(t, nodes[0], w.collection, key)
		}
		status, body := nodes[0].Do(t, http.MethodDelete, "/v1/objects/"+w.collection+"/"+idOf("1")+"?consistency_level=ALL", nil)
		require.Equal(t, http.StatusNoContent, status, "%s", body)
	}
	nodes[2].Stop()
	for _, w := range writers {
		w.store(w.doc("0", ""), w.items(1, 1)[0])
	}
	require.NoError(t, nodes[2].Start(t.Context()))
	nodes[2].AwaitNodes(t, 3)

	for _, w := range writers {
		stale := writerOn(t, nodes[2], true) // a node asks itself first
		stale.collection = w.collection
		require.Nil(t, stale.read("0"), "it missed the delete")
		require.NotNil(t, stale.read("1"), "it missed the write after the delete")
	}
}

func TestClusterWithoutAQuorumTakesNoDelete(t *testing.T) {
	nodes := testenv.NewWeaviateCluster(t)
	w, stale := writerOn(t, nodes[0], true), writerOn(t, nodes[2], true)
	createOnAll(t, nodes, w, "")
	nodes[2].Stop()
	w.store(w.items(0, 1)...)
	require.NoError(t, nodes[2].Start(t.Context()))
	nodes[2].AwaitNodes(t, 3)
	stale.collection = w.collection
	stale.store(stale.items(1, 1)...) // so it knows the collection

	nodes[0].Kill()
	nodes[1].Kill()
	_, err := stale.try(stale.doc("0", ""))
	require.Error(t, err, "the only node that answers does not have the object")
	require.Equal(t, connector.Transient, connector.ClassOf(err, connector.Transient))
	t.Log(err)

	var starts errgroup.Group
	for _, node := range nodes[:2] {
		starts.Go(func() error { return node.Start(t.Context()) })
	}
	require.NoError(t, starts.Wait())
	stale.store(stale.doc("0", ""))
	require.Nil(t, w.read("0"))
}
