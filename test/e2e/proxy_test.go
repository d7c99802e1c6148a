package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/sandbox"
	"vecsink/test/tcpproxy"
	"vecsink/test/testenv"
)

func startProxy(t *testing.T, target string) *tcpproxy.Proxy {
	proxy, err := tcpproxy.Start(target)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}

// reservePort returns a port that is free, and stays this test's even while nothing listens on it.
func reservePort(t *testing.T) int {
	ports, err := sandbox.ReservePorts()
	require.NoError(t, err)
	t.Cleanup(ports.Close)
	return ports.Port(0)
}

func unusedAddr(t *testing.T) string { return fmt.Sprint("127.0.0.1:", reservePort(t)) }

// A storeGate stands before the store, and holds up the next request that it is told to.
type storeGate struct {
	url            string
	next           atomic.Pointer[func(*http.Request) bool]
	reached, leave chan struct{}
}

func startStoreGate(t *testing.T, store *testenv.Store) *storeGate {
	target, err := url.Parse(store.URL)
	require.NoError(t, err)
	g, proxy := &storeGate{reached: make(chan struct{}, 1), leave: make(chan struct{})}, httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if matches := g.next.Load(); matches != nil && (*matches)(r) && g.next.CompareAndSwap(matches, nil) {
			g.reached <- struct{}{}
			<-g.leave
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Cleanup(func() { close(g.leave) })
	g.url = server.URL
	return g
}

func (g *storeGate) holdNext(path string) {
	g.next.Store(new(func(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, path) }))
}

// stopAt starts the command, and returns once it has caused a request to that path.
func (g *storeGate) stopAt(s *stream, path string, args ...string) *process {
	s.t.Helper()
	g.holdNext(path)
	p := run(s.t, exec.Command(testenv.Binary(s.t), append(args, s.name, "--url", s.url)...))
	select {
	case <-g.reached:
	case <-p.Done():
		s.t.Fatal("the command ended first")
	}
	return p
}
