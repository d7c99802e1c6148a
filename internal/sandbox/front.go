package sandbox

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
)

// A front lets programs on this machine use one of Weaviate's ports without
// credentials. Weaviate itself has to demand a key, because its gRPC port
// listens on every interface whatever it is told.
type front struct {
	*localServer
	transport *http.Transport
}

// startFront forwards port to the address target, speaking unencrypted HTTP/2
// there if grpc is set. A request with its own credentials keeps them.
func startFront(what string, port int, target, apiKey string, grpc bool) (*front, error) {
	var protocols http.Protocols
	protocols.SetHTTP1(!grpc)
	protocols.SetUnencryptedHTTP2(grpc)
	transport := &http.Transport{Protocols: &protocols, MaxIdleConnsPerHost: 64, DisableCompression: true}
	var proxy http.Handler = &httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: target})
			if r.In.Header.Get("Authorization") == "" {
				r.Out.Header.Set("Authorization", "Bearer "+apiKey)
			}
		},
		// gRPC clients take this status for Unavailable.
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "Weaviate is not answering: "+err.Error(), http.StatusServiceUnavailable)
		},
		ErrorLog: log.New(io.Discard, "", 0), // the client sees the same failures
	}
	if !grpc {
		proxy = withWholeBody(proxy)
	}
	server, err := serveLocally(what, port, proxy)
	if err != nil {
		return nil, err
	}
	return &front{localServer: server, transport: transport}, nil
}

// withWholeBody reads a request's body before it passes the request on. An HTTP/1 server closes the body
// when the answer begins. A proxy that is still reading it then drops the connection that the answer is coming over.
func withWholeBody(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, "reading the request: "+err.Error(), http.StatusBadRequest)
			return
		}
		whole := r.Clone(r.Context())
		whole.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, whole)
	})
}

func (f *front) close() {
	f.localServer.close()
	f.transport.CloseIdleConnections()
}
