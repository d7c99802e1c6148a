//go:build full

package chaos

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/tcpproxy"
	"vecsink/test/testenv"
)

type openSearchServer struct {
	*testenv.SearchServer
	process *testenv.Server
}

type openSearchStore struct {
	realProcess
	r       *rig
	server  *testenv.SearchServer
	index   string // as the start of a path
	gateway *httpGateway
	network *tcpproxy.Proxy
}

func openOpenSearch(r *rig) store {
	server := r.servers.openSearch.borrow(r, func(t testing.TB) openSearchServer {
		client, process := testenv.NewOpenSearch(t)
		return openSearchServer{client, process}
	})
	s := &openSearchStore{realProcess: realProcess{r.t, server.process}, r: r, server: server.SearchServer, index: "/" + strings.ToLower(r.collection)}
	r.t.Cleanup(func() {
		if !r.t.Failed() {
			s.server.Do(r.t, http.MethodDelete, s.index, "")
		}
	})
	s.gateway = serveHTTP(r.t, forwardTo(r.t, s.server.URL, "", false), "_bulk")
	s.network = startProxy(r.t, s.gateway.addr)
	return s
}

func (s *openSearchStore) path() path { return path{s.network, &s.gateway.gateway} }

func (s *openSearchStore) config() map[string]string {
	return map[string]string{
		"connector.class": "io.aiven.kafka.connect.opensearch.OpenSearchSinkConnector",
		"connection.url":  "http://" + s.network.Addr, "connection.api.key": s.r.keyReference(),
	}
}

func (s *openSearchStore) acceptOnly(key string) { s.gateway.authorization.Store(new("ApiKey " + key)) }

func (s *openSearchStore) refuseWrites() (heal func()) {
	s.call(http.MethodPut, "/_settings", `{"index.blocks.write": true}`)
	return func() { s.call(http.MethodPut, "/_settings", `{"index.blocks.write": false}`) }
}

// call repeats a request to the index until it succeeds, as a server that has just started is ready before its shards are.
func (s *openSearchStore) call(method, route, body string) (reply string) {
	testenv.Eventually(s.r.t, testenv.Timeout, func() (err error) {
		reply, err = s.server.Try(method, s.index+route, body)
		return err
	})
	return reply
}

type searchHit struct {
	ID     string         `json:"_id"`
	Source map[string]any `json:"_source"`
}

func (s *openSearchStore) search(body string) []searchHit {
	var reply struct{ Hits struct{ Hits []searchHit } }
	require.NoError(s.r.t, json.Unmarshal([]byte(s.call(http.MethodPost, "/_search?allow_partial_search_results=false", body)), &reply))
	return reply.Hits.Hits
}

func (s *openSearchStore) objects() map[string]testenv.Object {
	const maxHits = 10_000
	s.call(http.MethodGet, "/_count", "") // a refresh would pass over a shard that has not started
	s.call(http.MethodPost, "/_refresh", "")
	hits := s.search(fmt.Sprintf(`{"size": %d}`, maxHits))
	require.Less(s.r.t, len(hits), maxHits)
	objects := map[string]testenv.Object{}
	for _, hit := range hits {
		objects[uuidOf(hit.ID)] = objectOf(hit.Source, "embedding")
	}
	require.Len(s.r.t, hits, len(objects), "two documents stand for one object")
	return objects
}

func (s *openSearchStore) unfindable() []string {
	return missedBy(func(vector []float32, limit int) (ids []string) {
		literal, err := json.Marshal(vector)
		require.NoError(s.r.t, err)
		query := fmt.Sprintf(`{"knn": {"embedding": {"vector": %s, "k": %d, "method_parameters": {"ef_search": 100}}}}`, literal, limit)
		for _, hit := range s.search(fmt.Sprintf(`{"size": %d, "_source": false, "query": %s}`, limit, query)) {
			ids = append(ids, uuidOf(hit.ID))
		}
		return ids
	}, s.objects())
}
