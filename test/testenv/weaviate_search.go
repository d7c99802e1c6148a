package testenv

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Unfindable returns the sorted IDs of the objects that a search by their own unnamed
// vector misses. It asks for ten more hits than there are objects with that vector.
func (s *Store) Unfindable(t testing.TB, collection string) (lost []string) {
	t.Helper()
	objects := s.Objects(t, collection)
	maps.DeleteFunc(objects, func(_ string, o Object) bool { return len(o.Vector) == 0 })
	sharing := map[string]int{}
	for _, o := range objects {
		sharing[fmt.Sprint(o.Vector)]++
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(objects)), 50) {
		searches := make([]string, len(ids))
		for i, id := range ids {
			vector, _ := json.Marshal(objects[id].Vector) // only numbers
			searches[i] = fmt.Sprintf("limit: %d, nearVector: {vector: %s}", 10+sharing[fmt.Sprint(objects[id].Vector)], vector)
		}
		for i, hits := range s.Search(t, collection, searches...) {
			if !slices.Contains(hits, ids[i]) {
				lost = append(lost, ids[i])
			}
		}
	}
	return lost
}

// Search returns the IDs that each search finds. A search is the arguments of a GraphQL Get.
func (s *Store) Search(t testing.TB, collection string, searches ...string) [][]string {
	t.Helper()
	class := s.class(t, collection).Class
	var query strings.Builder
	for i, arguments := range searches {
		fmt.Fprintf(&query, "q%d: %s(%s) { _additional { id } } ", i, class, arguments)
	}
	hits := make([][]string, len(searches))
	Eventually(t, Timeout, func() error { // a server that has just started is ready before its shards are
		var reply struct {
			Errors []struct{ Message string }
			Data   struct {
				Get map[string][]struct {
					Additional struct{ ID string } `json:"_additional"`
				}
			}
		}
		if err := s.call(t, http.MethodPost, "/v1/graphql", map[string]string{"query": "{ Get { " + query.String() + "} }"}, &reply); err != nil {
			return err
		}
		if len(reply.Errors) > 0 {
			return fmt.Errorf("search %s: %v", class, reply.Errors[0])
		}
		for i := range hits {
			for _, hit := range reply.Data.Get[fmt.Sprint("q", i)] {
				hits[i] = append(hits[i], hit.Additional.ID)
			}
		}
		return nil
	})
	return hits
}

// LoseIndexes restarts the server without some of its files, as if a crash had lost all their
// entries. It takes a glob within the shards' folders for each collection, such as [VectorIndexFiles].
func (s *Store) LoseIndexes(t testing.TB, patterns map[string]string) {
	t.Helper()
	s.Stop()
	for collection, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(filepath.Dir(s.LogPath()), "data", strings.ToLower(collection), "*", pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths, "nothing matches %s", pattern)
		for _, path := range paths {
			require.NoError(t, os.RemoveAll(path))
		}
	}
	require.NoError(t, s.Start(t.Context()))
}

// VectorIndexFiles matches the files of a shard's HNSW indexes.
const VectorIndexFiles = "*.hnsw.*"
