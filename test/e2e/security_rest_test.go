package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func httpsClient(t *testing.T, authority *certified, identities ...tls.Certificate) *http.Client {
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authority.pool(), Certificates: identities}}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

func TestSecurityRESTOverHTTPSWithCredentials(t *testing.T) {
	t.Parallel()
	authority := certify(t, "authority", nil)
	server := certify(t, "worker", authority)
	w := startWorker(t, testenv.Broker(t), keys{
		"listeners": "https://127.0.0.1:0", "listeners.https.ssl.keystore.location": fileWith(t, server.keyPEM+server.certPEM),
		"admin.listeners": "https://127.0.0.1:0", "rest.auth.users": "ann:ann-secret", "rest.auth.tokens": "one-token",
	}, certify(t, "for Kafka", nil).asKeyStore())
	w.client = httpsClient(t, authority)
	admin := &worker{process: w.process, client: w.client, header: w.header, url: w.awaitLog(`serving /admin" url=(\S+)`)[1]}

	w.expect(http.StatusOK, http.MethodGet, "/health", nil)
	for _, path := range []string{"/", "/connectors", "/metrics", "/nothing"} {
		w.errorMessage(http.StatusUnauthorized, http.MethodGet, path, nil)
	}
	admin.errorMessage(http.StatusUnauthorized, http.MethodGet, "/admin/loggers", nil)
	for _, credentials := range []string{"Bearer one-token", "Basic " + base64.StdEncoding.EncodeToString([]byte("ann:ann-secret"))} {
		w.header.Set("Authorization", credentials)
		require.Equal(t, "[]", w.expect(http.StatusOK, http.MethodGet, "/connectors", nil))
	}
	admin.expect(http.StatusOK, http.MethodGet, "/admin/loggers", nil)
	admin.errorMessage(http.StatusNotFound, http.MethodGet, "/connectors", nil)
	w.errorMessage(http.StatusNotFound, http.MethodGet, "/admin/loggers", nil)
}

func TestSecurityRESTWithClientCertificates(t *testing.T) {
	t.Parallel()
	authority := certify(t, "authority", nil)
	w := startWorker(t, testenv.Broker(t), keys{"listeners": "https://127.0.0.1:0", "ssl.client.auth": "required"},
		certify(t, "worker", authority).asKeyStore(), authority.asTrustStore())
	for _, identities := range [][]tls.Certificate{nil, {certify(t, "authority", nil).Certificate}} {
		_, err := httpsClient(t, authority, identities...).Get(w.url + "/connectors") //nolint:bodyclose // there is no response
		require.Error(t, err)
	}
	w.client = httpsClient(t, authority, certify(t, "ann", authority).Certificate)
	require.Equal(t, "[]", w.expect(http.StatusOK, http.MethodGet, "/connectors", nil))
}

func TestSecurityRESTAndBrowsers(t *testing.T) {
	s := newStream(t, keys{"access.control.allow.origin": "https://ui.example,*", "access.control.allow.methods": "GET,PUT"})
	s.awaitLog(`access.control.allow.origin: \S+ is left out`)
	s.header = http.Header{"Origin": {"https://other.example"}}
	s.errorMessage(http.StatusForbidden, http.MethodPut, s.path("/config"), s.config())
	s.header = http.Header{"Host": {"other.example"}}
	s.errorMessage(http.StatusForbidden, http.MethodGet, "/connectors", nil)
	s.header = http.Header{"Origin": {"https://ui.example"}}
	s.expect(http.StatusCreated, http.MethodPut, s.path("/config"), s.config())
	s.errorMessage(http.StatusForbidden, http.MethodDelete, s.path(""), nil)
}
