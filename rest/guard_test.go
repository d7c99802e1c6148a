package rest

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/config/configparser"
)

// parseLines reads key=value lines that have spaces between them.
func parseLines(lines string) (Config, error) {
	values := map[string]string{}
	for line := range strings.FieldsSeq(lines) {
		key, value, _ := strings.Cut(line, "=")
		values[key] = value
	}
	p := configparser.New(values)
	config := ParseConfig(p)
	return config, p.Err()
}

// guarded returns a function that puts a request, with header names and values, to the first listener.
func guarded(t *testing.T, lines string) func(request string, headers ...string) *httptest.ResponseRecorder {
	config, err := parseLines(lines)
	require.NoError(t, err)
	handler := config.guard(config.listeners[0], http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	return func(request string, headers ...string) *httptest.ResponseRecorder {
		method, target, _ := strings.Cut(request, " ")
		if strings.HasPrefix(target, "/") {
			target = "http://localhost:8083" + target
		}
		r, w := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
		for i := 0; i < len(headers); i += 2 {
			r.Header.Set(headers[i], headers[i+1])
		}
		handler.ServeHTTP(w, r)
		return w
	}
}

func TestAConfigThatWouldExposeTheAPIIsRefused(t *testing.T) {
	const https = "listeners=https://:1 ssl.keystore.location=k "
	for lines, cause := range map[string]string{
		"listeners=http://:1":                                         "can be reached from the network",
		"rest.advertised.host.name=connect":                           "can be reached from the network",
		"admin.listeners=http://0.0.0.0:1":                            "can be reached from the network",
		"rest.extension.classes=a.BasicAuth":                          "cannot run these Java classes",
		"rest.auth=basic":                                             "rest.auth.users: a value is required",
		"rest.auth=none rest.auth.tokens=t":                           "would have no effect",
		"rest.auth.tokens=,":                                          "holds no token",
		"rest.auth.tokens=${vault:token}":                             "config.providers",
		"rest.auth.users=ann:s3cret,s3cret":                           "item 2",
		"rest.auth.users=ann:":                                        "item 1",
		"listeners=https://localhost:1":                               "needs a key store",
		"listeners=ftp://localhost:1":                                 "not of the form",
		https + "ssl.client.auth=required":                            "needs a trust store",
		https + "ssl.client.auth=requested ssl.truststore.location=t": "can be reached from the network",
		https + "ssl.client.auth=required ssl.truststore.location=t listeners.https.ssl.client.auth=none": "can be reached from the network",
		https + "ssl.client.auth=required ssl.truststore.location=t admin.listeners=http://:2":            "http://:2 can be reached",
	} {
		_, err := parseLines(lines)
		require.ErrorContains(t, err, cause, lines)
		require.NotContains(t, err.Error(), "s3cret")
	}
	for lines, warning := range map[string]string{
		"listeners=http://:1 rest.auth=none":                         "",
		https + "rest.auth.users=ann:a":                              "",
		https + "ssl.client.auth=required ssl.truststore.location=t": "",
		"listeners=http://:1 rest.auth=bearer rest.auth.tokens=t":    "without TLS",
		"rest.extension.classes=a.BasicAuth rest.auth.users=ann:a":   "are not run",
	} {
		config, err := parseLines(lines)
		require.NoError(t, err, lines)
		require.Equal(t, warning == "", config.warnings == nil, lines)
		require.Contains(t, strings.Join(config.warnings, "\n"), warning)
	}
}

func TestOnlyTheGivenCredentialsPass(t *testing.T) {
	ask := guarded(t, "rest.auth.users=ann:a:1,bo:b rest.auth.tokens=t1,t2")
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
	for _, credentials := range []string{basic("ann:a:1"), basic("bo:b"), "Bearer t1", "bearer t2"} {
		require.Equal(t, http.StatusOK, ask("GET /connectors", "Authorization", credentials).Code, credentials)
	}
	for _, credentials := range []string{"", basic("ann:b"), basic("bo:"), basic(":"), "Bearer", "Bearer t", "Bearer t1,t2", "Bearer bo:b", "Basic t1", "t1"} {
		answer := ask("GET /connectors", "Authorization", credentials)
		require.Equal(t, http.StatusUnauthorized, answer.Code, credentials)
		require.Len(t, answer.Header().Values("WWW-Authenticate"), 2)
	}
	require.Equal(t, http.StatusOK, ask("GET /health/").Code)
	require.Equal(t, http.StatusUnauthorized, ask("GET /health/../connectors").Code)
	require.Equal(t, http.StatusForbidden, ask("POST /connectors", "Authorization", basic("bo:b"), "Origin", "https://other.example").Code,
		"a browser adds the password that it remembers")
}

func TestOnlyListedOriginsGetCORS(t *testing.T) {
	const ui, allowOrigin, asks = "https://ui.example", "Access-Control-Allow-Origin", "Access-Control-Request-Method"
	ask := guarded(t, "rest.auth.tokens=t access.control.allow.origin=https://UI.example/,*,null,https://*.example access.control.allow.methods=get,put")
	preflight := ask("OPTIONS /connectors", "Origin", ui, asks, "PUT")
	require.Equal(t, http.StatusNoContent, preflight.Code)
	require.Subset(t, preflight.Header(), http.Header{allowOrigin: {ui}, "Access-Control-Allow-Methods": {"GET, PUT"}, "Vary": {"Origin"}})
	require.Equal(t, http.StatusUnauthorized, ask("PUT /connectors", "Origin", ui).Code)
	require.Equal(t, http.StatusOK, ask("PUT /connectors", "Origin", ui, "Sec-Fetch-Site", "cross-site", "Authorization", "Bearer t").Code)
	require.Contains(t, ask("DELETE /connectors/a", "Origin", ui).Body.String(), "may use only GET, PUT; see access.control.allow.methods")
	for origin, method := range map[string]string{ui: "POST", "null": "GET", "https://other.example": "GET", ui + ".other": "GET", "http://ui.example": "GET"} {
		for _, answer := range []*httptest.ResponseRecorder{ask("OPTIONS /", "Origin", origin, asks, method), ask(method+" /", "Origin", origin)} {
			require.Equal(t, http.StatusForbidden, answer.Code, origin)
			require.Empty(t, answer.Header().Get(allowOrigin))
		}
	}
}

func TestForeignHostsAreRefusedOnLoopbackWithoutAuthentication(t *testing.T) {
	for lines, status := range map[string]int{
		"": http.StatusForbidden, "rest.auth=none": http.StatusForbidden, "rest.auth.tokens=t": http.StatusOK,
		"listeners=http://:1 rest.auth=none": http.StatusOK, "listeners=http://localhost:1 rest.advertised.host.name=front.example": http.StatusOK,
	} {
		require.Equal(t, status, guarded(t, lines)("GET http://front.example:8083/health").Code, lines)
	}
	require.Equal(t, http.StatusOK, guarded(t, "")("GET http://[::1]:8083/").Code)
}

func TestEmptyAdminListenersTurnAdminOff(t *testing.T) {
	require.Equal(t, http.StatusOK, guarded(t, "")("GET /admin/loggers").Code)
	ask := guarded(t, "admin.listeners=")
	require.Equal(t, http.StatusNotFound, ask("GET //admin/loggers").Code)
	require.Equal(t, http.StatusOK, ask("GET /connectors").Code)
}
