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
	"sync/atomic"
	"testing"
	"time"
)

// An httpGateway serves HTTP/1 and gRPC on one port, and lets in only the clients that have its key.
type httpGateway struct {
	gateway
	forward       http.Handler
	writePath     string // is in the path of every write, in lower case
	authorization atomic.Pointer[string]
}

func serveHTTP(t *testing.T, forward http.Handler, writePath string) *httpGateway {
	g := &httpGateway{forward: forward, writePath: writePath}
	server := httptest.NewUnstartedServer(g)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	t.Cleanup(server.Close)
	g.addr = server.Listener.Addr().String()
	return g
}

// forwardTo passes requests on to a server, with that server's own Authorization header.
func forwardTo(t *testing.T, address, authorization string, grpc bool) http.Handler {
	transport := &http.Transport{Protocols: new(http.Protocols), MaxIdleConnsPerHost: 32, DisableCompression: true}
	transport.Protocols.SetHTTP1(!grpc)
	transport.Protocols.SetUnencryptedHTTP2(grpc)
	t.Cleanup(transport.CloseIdleConnections)
	return &httputil.ReverseProxy{Transport: transport, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: strings.TrimPrefix(address, "http://")})
		r.Out.Header.Set("Authorization", authorization)
		r.Out.Header.Del("Grpc-Timeout") // a store that keeps to no deadline is the harder case
	}}
}

func (g *httpGateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Header.Get("Authorization") != *g.authorization.Load():
		w.WriteHeader(http.StatusUnauthorized)
	case strings.Contains(strings.ToLower(r.URL.Path), g.writePath):
		request := &httpWrite{gateway: g, reply: w, request: r}
		g.handle(request)
		if !request.answered {
			panic(http.ErrAbortHandler)
		}
	default:
		g.forward.ServeHTTP(w, r)
	}
}

type httpWrite struct {
	gateway  *httpGateway
	reply    http.ResponseWriter
	request  *http.Request
	answered bool
}

func (w *httpWrite) pass() {
	w.gateway.forward.ServeHTTP(w.reply, w.request)
	w.answered = true
}

func (w *httpWrite) apply() { w.gateway.forward.ServeHTTP(httptest.NewRecorder(), w.request) }

func (w *httpWrite) applyLater(delay time.Duration) {
	body, err := io.ReadAll(w.request.Body)
	if err != nil {
		return
	}
	late := w.request.Clone(context.Background())
	late.Body = io.NopCloser(bytes.NewReader(body))
	w.gateway.landLate(delay, func(deadline time.Time) bool {
		ctx, cancel := context.WithDeadline(context.Background(), deadline)
		defer cancel()
		reply := httptest.NewRecorder()
		w.gateway.forward.ServeHTTP(reply, late.WithContext(ctx))
		return reply.Code == http.StatusOK
	})
}

func (w *httpWrite) answer(status int) {
	w.reply.WriteHeader(status)
	w.answered = true
}

func (w *httpWrite) leaveWaiting() {
	select {
	case <-w.request.Context().Done():
	case <-time.After(2 * hurried.session):
	}
}

func (w *httpWrite) deletesOnly() bool {
	return w.request.Method != http.MethodPost || strings.HasSuffix(w.request.URL.Path, "Delete")
}
