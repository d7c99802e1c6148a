//go:build full

package chaos

import (
	"bytes"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"vecsink/test/testenv"
)

// A gateway stands before Weaviate's REST and gRPC ports as a load balancer does, and can mishandle writes.
type gateway struct {
	*httptest.Server
	forward http.Handler
	apiKey  atomic.Pointer[string]
	mishap  atomic.Pointer[http.HandlerFunc] // takes the writes, if it is set
	late    sync.WaitGroup                   // writes that have yet to land
	landed  atomic.Int64
}

func startGateway(t *testing.T, store *testenv.Store) *gateway {
	to := func(address string, grpc bool) http.Handler {
		transport := &http.Transport{Protocols: new(http.Protocols), MaxIdleConnsPerHost: 32, DisableCompression: true}
		transport.Protocols.SetHTTP1(!grpc)
		transport.Protocols.SetUnencryptedHTTP2(grpc)
		t.Cleanup(transport.CloseIdleConnections)
		return &httputil.ReverseProxy{Transport: transport, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: address})
			r.Out.Header.Set("Authorization", "Bearer "+store.APIKey)
			r.Out.Header.Del("Grpc-Timeout") // a store that keeps to no deadline is the harder case
		}}
	}
	rest, grpc := to(strings.TrimPrefix(store.DirectURL, "http://"), false), to(store.DirectGRPCAddr, true)
	g := &gateway{forward: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 2 {
			grpc.ServeHTTP(w, r)
		} else {
			rest.ServeHTTP(w, r)
		}
	})}
	g.Server = httptest.NewUnstartedServer(g)
	g.Config.Protocols = new(http.Protocols)
	g.Config.Protocols.SetHTTP1(true)
	g.Config.Protocols.SetUnencryptedHTTP2(true)
	g.Config.ErrorLog = log.New(io.Discard, "", 0)
	g.Start()
	t.Cleanup(g.Close)
	return g
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch mishap := g.mishap.Load(); {
	case r.Header.Get("Authorization") != "Bearer "+*g.apiKey.Load():
		w.WriteHeader(http.StatusUnauthorized)
	case mishap != nil && strings.Contains(strings.ToLower(r.URL.Path), "batch"):
		(*mishap)(w, r)
	default:
		g.forward.ServeHTTP(w, r)
	}
}

// mishandle gives writes to the handler until heal is called.
func (g *gateway) mishandle(handler http.HandlerFunc) (heal func()) {
	g.mishap.Store(&handler)
	return func() { g.mishap.Store(nil) }
}

// loseReply lets the store apply the write, and then drops the request.
func (g *gateway) loseReply(_ http.ResponseWriter, r *http.Request) {
	g.forward.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// landLate sends the write to the store after a delay, whatever has become of its client by then.
// One that a busy machine holds up for longer is dropped, so that none lands outside the window.
func (g *gateway) landLate(r *http.Request, delay time.Duration) {
	const leeway = time.Second
	ctx, cancel := context.WithTimeout(context.Background(), delay+leeway)
	body, err := io.ReadAll(r.Body)
	if err != nil {
		cancel()
		return
	}
	late := r.Clone(ctx)
	late.Body = io.NopCloser(bytes.NewReader(body))
	g.late.Go(func() {
		defer cancel()
		time.Sleep(delay)
		reply := httptest.NewRecorder()
		g.forward.ServeHTTP(reply, late)
		if reply.Code == http.StatusOK {
			g.landed.Add(1)
		}
	})
}
