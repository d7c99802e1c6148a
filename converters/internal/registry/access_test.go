package registry_test

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"vecsink/connector"
	"vecsink/converters/avro"
)

func TestBasicAuthentication(t *testing.T) {
	f := newFake(t, srfake.WithAuth("Basic "+base64.StdEncoding.EncodeToString([]byte("app:s3cret/:"))))
	withUser := func(user string) string { return strings.Replace(f.URL(), "//", "//"+user+"@", 1) }
	readsSeven(t, newConverter(t, withUser("app:s3cret%2F:"), nil))
	readsSeven(t, newConverter(t, f.URL(), config{"schema.registry.basic.auth.user.info": "app:s3cret/:"}))
	readsSeven(t, newConverter(t, withUser("a:b"), config{"basic.auth.credentials.source": "USER_INFO", "basic.auth.user.info": "app:s3cret/:"}))
	fails(t, newConverter(t, withUser("app:s3cret"), nil), seven, connector.Fatal, "check basic.auth.user.info")
}

func TestAStaticToken(t *testing.T) {
	f := newFake(t, srfake.WithAuth("Bearer s3cret"))
	f.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		assert.Equal(t, "lsrc-1", r.Header.Get("target-sr-cluster"))
		assert.Equal(t, "pool-1", r.Header.Get("Confluent-Identity-Pool-Id"))
		return false
	})
	readsSeven(t, newConverter(t, f.URL(), config{
		"bearer.auth.token": "s3cret", "bearer.auth.logical.cluster": "lsrc-1", "bearer.auth.identity.pool.id": "pool-1",
	}))
}

func TestOAuthClientCredentials(t *testing.T) {
	var issued, status atomic.Int64
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		assert.Equal(t, []string{"app", "s3cret", "read all"}, []string{id, secret, r.FormValue("scope")})
		if status.Load() != 0 {
			http.Error(w, "s3cret", int(status.Load()))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"token-%d","expires_in":3600}`, issued.Add(1))
	}))
	defer issuer.Close()
	f := newFake(t, srfake.WithAuth("Bearer token-2")) // as if the first had been revoked
	c := newConverter(t, f.URL(), config{
		"bearer.auth.credentials.source": "OAUTHBEARER", "bearer.auth.issuer.endpoint.url": issuer.URL,
		"bearer.auth.client.id": "app", "bearer.auth.client.secret": "s3cret", "bearer.auth.scope": "read all",
	})

	status.Store(http.StatusServiceUnavailable)
	fails(t, c, seven, connector.Transient, "the token endpoint answered 503")
	status.Store(http.StatusUnauthorized)
	fails(t, c, seven, connector.Fatal, "bearer.auth.client.secret")
	status.Store(0)
	readsSeven(t, c)
	fails(t, c, []byte{0, 0, 0, 0, 99}, connector.BadRecord, "does not have it")
	require.EqualValues(t, 2, issued.Load(), "a good token is used again")
}

func TestTLSIsVerified(t *testing.T) {
	server := httptest.NewUnstartedServer(newFake(t).Handler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	trusted := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})

	readsSeven(t, newConverter(t, server.URL, config{"schema.registry.ssl.truststore.certificates": string(trusted)}))
	fails(t, newConverter(t, server.URL, nil), seven, connector.Fatal, "schema.registry.ssl.truststore.location says whom to trust")
	absent := config{"schema.registry.ssl.truststore.location": filepath.Join(t.TempDir(), "absent.jks")}
	fails(t, newConverter(t, server.URL, absent), seven, connector.Fatal, "absent.jks")
}

func TestAProxy(t *testing.T) {
	direct, proxy := newFake(t), newFake(t)
	address, err := url.Parse(proxy.URL())
	require.NoError(t, err)
	readsSeven(t, newConverter(t, direct.URL(), config{"proxy.host": address.Hostname(), "proxy.port": address.Port()}))
	require.Zero(t, direct.requests.Load())
}

func TestASilentRegistryTimesOut(t *testing.T) {
	f := newFake(t)
	f.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		<-r.Context().Done()
		return true
	})
	_, err := convert(t, newConverter(t, f.URL(), config{"http.read.timeout.ms": "20"}), seven)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.Equal(t, connector.Transient, connector.ClassOf(err, connector.BadRecord))
}

func TestConfigFaultsNameTheKeyAndNoSecret(t *testing.T) {
	for _, c := range []struct {
		given config
		key   string
	}{
		{config{"schema.registry.url": " , "}, "schema.registry.url"},
		{config{"schema.registry.url": "registry.test:8081"}, "schema.registry.url"},
		{config{"schema.registry.url": "https://app:s3cret@registry.test:notaport"}, "schema.registry.url"},
		{config{"schema.registry.url": "https://app:12/s3cret@registry.test"}, "schema.registry.url"},
		{config{"basic.auth.user.info": "s3cret"}, "basic.auth.user.info"},
		{config{"basic.auth.credentials.source": "USER_INFO"}, "basic.auth.user.info"},
		{config{"basic.auth.credentials.source": "SASL_INHERIT"}, "basic.auth.credentials.source"},
		{config{"basic.auth.user.info": "a:s3cret", "bearer.auth.token": "s3cret"}, "basic.auth.user.info"},
		{config{"bearer.auth.credentials.source": "OAUTHBEARER"}, "bearer.auth.client.secret"},
		{config{"schema.registry.ssl.keystore.key": "s3cret"}, "schema.registry.ssl.keystore.key"},
		{config{"proxy.host": "proxy.test"}, "proxy.port"},
		{config{"use.latest.version": "TRUE"}, "use.latest.version"},
	} {
		values := config{"schema.registry.url": "https://registry.test", "use.latest.version": "false"}
		maps.Copy(values, c.given)
		_, err := connector.New(avro.Converter, values)
		require.ErrorContains(t, err, c.key+": ")
		require.NotContains(t, err.Error(), "s3cret")
	}
}
