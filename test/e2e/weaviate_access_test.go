package e2e

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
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

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// direct goes round the sandbox's front, which would add the server's key.
func (s *stream) direct() keys {
	return keys{"weaviate.connection.url": s.store.DirectURL, "weaviate.grpc.url": s.store.DirectGRPCAddr}
}

func TestAPIKey(t *testing.T) {
	s := newStream(t)
	s.produce(kv("k", `{"n": 1}`))
	for _, wrong := range []keys{s.direct(), merged(s.direct(), keys{"weaviate.auth.scheme": "API_KEY", "weaviate.api.key": "wrong-key"}), {"weaviate.grpc.url": s.store.DirectGRPCAddr}} {
		s.connect(wrong, s.tolerant())
		s.awaitTasks(s.name, "FAILED", "check weaviate.auth.scheme")
	}
	s.connect(s.direct(), keys{"weaviate.auth.scheme": "api_key", "weaviate.api.key": s.store.APIKey, "consistency.level": "all"})
	require.Len(t, s.settle(), 1)
	require.Empty(t, s.deadLetters())
}

// startTLSFront serves Weaviate's REST and gRPC behind one certificate that no system trusts.
func startTLSFront(t *testing.T, store *testenv.Store) (address, certificate string) {
	rest, err := url.Parse(store.URL)
	require.NoError(t, err)
	cleartextHTTP2 := new(http.Protocols)
	cleartextHTTP2.SetUnencryptedHTTP2(true)
	toREST, toGRPC := httputil.NewSingleHostReverseProxy(rest), httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: store.GRPCAddr})
	toGRPC.Transport = &http.Transport{Protocols: cleartextHTTP2}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
			toGRPC.ServeHTTP(w, r)
		} else {
			toREST.ServeHTTP(w, r)
		}
	}))
	front.EnableHTTP2, front.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	front.StartTLS()
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	return front.Listener.Addr().String(), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))
}

func TestWeaviatesCertificateIsVerifiedOverBothAPIs(t *testing.T) {
	s := newStream(t)
	address, certificate := startTLSFront(t, s.store)
	secureREST := keys{"weaviate.connection.url": "https://" + address}
	secureGRPC := keys{"weaviate.grpc.url": address, "weaviate.grpc.secured": "true"}
	s.produce(kv("k", `{"n": 1}`))
	for _, untrusted := range []keys{secureREST, secureGRPC} {
		s.connect(untrusted)
		s.awaitTasks(s.name, "FAILED", "failed to verify certificate.*weaviate.ssl.truststore.certificates")
	}
	require.Empty(t, s.store.Objects(t, s.collection))
	s.connect(secureREST, secureGRPC, keys{"weaviate.ssl.truststore.certificates": certificate})
	require.Len(t, s.settle(), 1)
}

// startIssuer stands in for an OIDC provider whose tokens are due for renewal at once.
func startIssuer(t *testing.T, clientID, secret string) (address string, issued *atomic.Int64) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	encode := base64.RawURLEncoding.EncodeToString
	asJSON := func(v map[string]any) []byte {
		text, _ := json.Marshal(v)
		return text
	}
	issued = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		self := "http://" + r.Host
		w.Header().Set("Content-Type", "application/json")
		id, given, _ := r.BasicAuth()
		var answer map[string]any
		switch {
		case r.URL.Path == "/keys":
			answer = map[string]any{"keys": []any{map[string]any{"kty": "RSA", "alg": "RS256", "n": encode(key.N.Bytes()), "e": "AQAB"}}}
		case r.URL.Path != "/token":
			answer = map[string]any{"issuer": self, "token_endpoint": self + "/token", "jwks_uri": self + "/keys"}
		case id != clientID || given != secret || !strings.Contains(r.FormValue("scope"), "write"):
			w.WriteHeader(http.StatusUnauthorized)
			answer = map[string]any{"error": "invalid_client", "error_description": "you sent " + encode([]byte(given+r.FormValue("client_secret")))}
		default:
			issued.Add(1)
			signed := encode(asJSON(map[string]any{"alg": "RS256"})) + "." +
				encode(asJSON(map[string]any{"iss": self, "aud": clientID, "sub": "sink", "exp": time.Now().Add(time.Minute).Unix()}))
			digest := sha256.Sum256([]byte(signed))
			signature, _ := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
			answer = map[string]any{"access_token": signed + "." + encode(signature), "token_type": "Bearer", "expires_in": 1}
		}
		_, _ = w.Write(asJSON(answer))
	}))
	t.Cleanup(server.Close)
	return server.URL, issued
}

func TestOIDCClientCredentials(t *testing.T) {
	t.Parallel()
	issuer, issued := startIssuer(t, "weaviate-client", "right-secret")
	s := streamOn(t, testenv.Broker(t), testenv.NewWeaviate(t, "AUTHENTICATION_OIDC_ENABLED=true", "AUTHENTICATION_OIDC_ISSUER="+issuer,
		"AUTHENTICATION_OIDC_CLIENT_ID=weaviate-client", "AUTHENTICATION_OIDC_USERNAME_CLAIM=sub"), 1)
	login := merged(s.direct(), keys{"weaviate.auth.scheme": "OIDC_CLIENT_CREDENTIALS", "weaviate.oidc.scopes": "openid,write"})

	s.connect(login, keys{"weaviate.oidc.client.secret": "wrong-secret"})
	s.awaitTasks(s.name, "FAILED", "getting an OIDC token: invalid_client: the token endpoint answered 401 Unauthorized; check weaviate.oidc.client.secret")
	s.connect(login, keys{"weaviate.oidc.client.secret": "right-secret"})
	require.Len(t, s.settle(kv("a", `{"n": 1}`)), 1)
	before := issued.Load()
	require.Len(t, s.settle(kv("b", `{"n": 2}`)), 2)
	require.Greater(t, issued.Load(), before, "an expired token is renewed")
}
