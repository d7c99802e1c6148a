//go:build full

package chaos

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/tcpproxy"
	"vecsink/test/testenv"
)

// slowToStart is Weaviate's default. It then serves gRPC for a while before it knows its collections.
const slowToStart = "RAFT_TIMEOUTS_MULTIPLIER=5"

type weaviateStore struct {
	r       *rig
	server  *testenv.Store
	gateway *httpGateway
	network *tcpproxy.Proxy
}

func openWeaviate(r *rig) store {
	server := r.servers.weaviate.borrow(r, func(t testing.TB) *testenv.Store { return testenv.NewWeaviate(t, slowToStart) })
	r.t.Cleanup(func() {
		if !r.t.Failed() {
			server.Do(r.t, http.MethodDelete, "/v1/schema/"+r.collection, nil)
		}
	})
	authorization := "Bearer " + server.APIKey
	rest, grpc := forwardTo(r.t, server.DirectURL, authorization, false), forwardTo(r.t, server.DirectGRPCAddr, authorization, true)
	gateway := serveHTTP(r.t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.ProtoMajor == 2 {
			grpc.ServeHTTP(w, request)
		} else {
			rest.ServeHTTP(w, request)
		}
	}), "batch")
	return &weaviateStore{r: r, server: server, gateway: gateway, network: startProxy(r.t, gateway.addr)}
}

func (s *weaviateStore) start()     { require.NoError(s.r.t, s.server.Start(s.r.t.Context())) }
func (s *weaviateStore) stop()      { s.server.Stop() }
func (s *weaviateStore) kill()      { s.server.Kill() }
func (s *weaviateStore) path() path { return path{s.network, &s.gateway.gateway} }

func (s *weaviateStore) config() map[string]string {
	config := map[string]string{
		"connector.class": "WeaviateSinkConnector", "weaviate.connection.url": "http://" + s.network.Addr, "weaviate.grpc.url": s.network.Addr,
		"weaviate.auth.scheme": "API_KEY", "weaviate.api.key": s.r.keyReference(),
	}
	if s.r.overREST() {
		config["weaviate.grpc.url"] = ""
	}
	return config
}

func (s *weaviateStore) acceptOnly(key string) { s.gateway.authorization.Store(new("Bearer " + key)) }

func (s *weaviateStore) refuseWrites() (heal func()) {
	s.server.SetReadOnly(s.r.t, s.r.collection, true)
	return func() { s.server.SetReadOnly(s.r.t, s.r.collection, false) }
}

func (s *weaviateStore) objects() map[string]testenv.Object {
	return s.server.Objects(s.r.t, s.r.collection)
}

func (s *weaviateStore) unfindable() []string { return s.server.Unfindable(s.r.t, s.r.collection) }
