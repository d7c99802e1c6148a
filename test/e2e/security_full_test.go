//go:build full

package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// Arguments: the broker's key store and its trust store. Kafka's default validator takes unsigned tokens.
const securedBroker = `ssl.keystore.type=PEM
ssl.keystore.location=%s
ssl.truststore.type=PEM
ssl.truststore.location=%s
listener.name.mutual.ssl.client.auth=required
listener.name.clear.sasl.enabled.mechanisms=PLAIN
listener.name.clear.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_ann="ann-secret";
listener.name.login.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.login.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_ann="ann-secret";
listener.name.login.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.login.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.login.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
listener.name.login.oauthbearer.connections.max.reauth.ms=60000
`

// keytoolStores returns a folder with a client's key stores and trust stores, and that client's certificate.
func keytoolStores(t *testing.T, authority *certified) (dir, certificate string) {
	dir = t.TempDir()
	keytool := func(args string) string {
		cmd := exec.Command("keytool", strings.Fields("-J-XX:TieredStopAtLevel=1 "+args)...)
		var stderr strings.Builder
		cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(authority.certPEM), &stderr
		output, err := cmd.Output()
		require.NoError(t, err, "%s%s", output, &stderr)
		return string(output)
	}
	keytool("-genkeypair -alias me -dname CN=keytool -keyalg RSA -keysize 2048 -storetype JKS -keystore key.JKS -storepass store-pass -keypass key-pass")
	keytool("-importkeystore -srckeystore key.JKS -srcalias me -srcstorepass store-pass -srckeypass key-pass " +
		"-deststoretype PKCS12 -destkeystore key.PKCS12 -deststorepass store-pass -destkeypass store-pass")
	for _, format := range []string{"JKS", "PKCS12"} {
		keytool("-importcert -noprompt -alias authority -storepass trust-pass -storetype " + format + " -keystore trust." + format)
	}
	return dir, keytool("-exportcert -rfc -alias me -keystore key.JKS -storepass store-pass")
}

// startTokenIssuer grants tokens of some seconds to the client "app". The scope "stale" gets expired ones.
func startTokenIssuer(t *testing.T) (url string, issued *atomic.Int64) {
	issued = &atomic.Int64{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id != "app" || secret != "app-secret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		now := time.Now().Unix()
		if r.FormValue("scope") == "stale" {
			now -= 3600
		} else {
			issued.Add(1)
		}
		encode := base64.RawURLEncoding.EncodeToString
		claims := fmt.Appendf(nil, `{"sub":"app","iat":%d,"exp":%d}`, now-1, now+20) // a client uses one until a fifth of that is left
		fmt.Fprintf(w, `{"access_token":"%s.%s."}`, encode([]byte(`{"alg":"none"}`)), encode(claims))
	}))
	t.Cleanup(server.Close)
	return server.URL, issued
}

func TestFullKafkaSecurity(t *testing.T) {
	authority := certify(t, "authority", nil)
	broker, client := certify(t, "broker", authority), certify(t, "client", authority)
	stores, keytoolCertificate := keytoolStores(t, authority)
	const wrong = "not-the-password"
	kafka, addrs := testenv.NewRealKafka(t, testenv.KafkaOptions{
		Listeners:  map[string]string{"MUTUAL": "SSL", "LOGIN": "SASL_SSL", "CLEAR": "SASL_PLAINTEXT"},
		Properties: fmt.Sprintf(securedBroker, fileWith(t, broker.keyPEM+broker.certPEM), fileWith(t, authority.certPEM+keytoolCertificate)),
		FormatArgs: []string{"--add-scram", "SCRAM-SHA-256=[name=bo,password=bo-secret]", "--add-scram", "SCRAM-SHA-512=[name=cy,password=cy-secret]"},
	})
	issuer, issued := startTokenIssuer(t)

	mutual := keys{"bootstrap.servers": addrs["MUTUAL"], "security.protocol": "SSL"}
	login := merged(keys{"bootstrap.servers": addrs["LOGIN"], "security.protocol": "SASL_SSL"}, authority.asTrustStore())
	unencrypted := keys{"bootstrap.servers": addrs["CLEAR"], "security.protocol": "SASL_PLAINTEXT"}
	storesIn := func(format string) keys {
		return merged(mutual, keys{
			"ssl.keystore.type": format, "ssl.keystore.location": filepath.Join(stores, "key."+format), "ssl.keystore.password": "store-pass",
			"ssl.truststore.type": format, "ssl.truststore.location": filepath.Join(stores, "trust."+format), "ssl.truststore.password": "trust-pass",
		})
	}
	oauth := func(secret, scope string) keys {
		return merged(login, keys{
			"sasl.mechanism": "OAUTHBEARER", "sasl.oauthbearer.token.endpoint.url": issuer,
			"sasl.login.callback.handler.class": "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler",
			"sasl.jaas.config": "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required clientId='app' " +
				"clientSecret='" + secret + "' scope='" + scope + "' extension_logicalCluster='lkc-1' extension_identityPoolId='pool-1';",
		})
	}
	streamWith := func(t *testing.T, settings keys) *stream {
		t.Parallel()
		s := streamOn(t, kafka, testenv.Weaviate(t), 1, settings, keys{"group.id": testenv.UniqueName(t, "workers")})
		s.connect(byKey, s.tolerant())
		requireObjects(t, map[string]props{"a": {"n": 1.0}}, s.settle(kv("a", `{"n": 1}`), kv("bad", `{`)))
		require.Contains(t, s.deadLetters(), "bad")
		return s
	}

	t.Run("OAUTHBEARER outlives its tokens", func(t *testing.T) {
		s := streamWith(t, oauth("app-secret", "kafka"))
		// The worker, the consumer, the producer and the admin client each hold one token at a time.
		enough := issued.Load() + 5
		testenv.Eventually(t, waitTimeout, func() error {
			s.drain(kv("a", `{"n": 2}`))
			if issued.Load() < enough {
				return fmt.Errorf("only %d tokens were asked for", issued.Load())
			}
			return nil
		})
		require.Len(t, s.settle(kv("b", `{"n": 3}`), kv("late", `{`)), 2)
		require.Contains(t, s.deadLetters(), "late")
		require.Equal(t, 1, strings.Count(s.log(), "msg=reading"), "the task kept its partitions")
	})
	for name, settings := range map[string]keys{
		"JKS":           merged(storesIn("JKS"), keys{"ssl.key.password": "key-pass"}),
		"PKCS12":        storesIn("PKCS12"),
		"PEM":           merged(mutual, authority.asTrustStore(), client.asKeyStore()),
		"PLAIN":         merged(unencrypted, passwordLogin("PLAIN", "ann", "ann-secret")),
		"SCRAM-SHA-256": merged(login, passwordLogin("SCRAM-SHA-256", "bo", "bo-secret")),
		"SCRAM-SHA-512": merged(login, passwordLogin("SCRAM-SHA-512", "cy", "cy-secret")),
	} {
		t.Run(name, func(t *testing.T) { streamWith(t, settings) })
	}

	for name, refusal := range map[string]struct {
		settings keys
		cause    string
	}{
		"wrong PLAIN password":  {merged(login, passwordLogin("PLAIN", "ann", wrong)), "the login was refused"},
		"wrong SCRAM password":  {merged(login, passwordLogin("SCRAM-SHA-512", "cy", wrong)), "the login was refused"},
		"mechanism not offered": {merged(unencrypted, passwordLogin("SCRAM-SHA-256", "bo", "bo-secret")), "does not offer this sasl.mechanism"},
		"SASL not expected":     {merged(keys{"security.protocol": "SASL_PLAINTEXT"}, passwordLogin("PLAIN", "ann", "ann-secret")), "expects no SASL login"},
		"wrong client secret":   {oauth("other", "kafka"), "401 Unauthorized"},
		"expired token":         {oauth("app-secret", "stale"), "the login was refused"},
		"untrusted broker":      {merged(mutual, client.asKeyStore()), "certificate is not trusted"},
		"no client certificate": {merged(mutual, authority.asTrustStore()), "handshake was refused"},
		"untrusted client":      {merged(mutual, authority.asTrustStore(), certify(t, "authority", nil).asKeyStore()), "handshake was refused"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			require.Contains(t, refusedStart(t, workerKeys(kafka), refusal.settings), refusal.cause)
		})
		t.Run(name+" in a task", func(t *testing.T) {
			t.Parallel()
			s := streamOn(t, kafka, testenv.Weaviate(t), 1, keys{"group.id": testenv.UniqueName(t, "workers")})
			s.connect(underPrefix("consumer.override.", refusal.settings))
			s.awaitTasks(s.name, "FAILED", refusal.cause)
		})
	}

	for name, settings := range map[string]keys{
		"no TLS where it is needed":  {"bootstrap.servers": addrs["MUTUAL"]},
		"no SASL where it is needed": {"bootstrap.servers": addrs["CLEAR"]},
		"TLS where there is none":    {"security.protocol": "SSL"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, workerCommand(t, merged(workerKeys(kafka), settings))).awaitLog("check security.protocol")
		})
	}

	t.Run("Confluent Cloud's keys", func(t *testing.T) {
		s := streamWith(t, nil)
		own := merged(byKey, keys{"kafka.api.key": "ann", "consumer.override.bootstrap.servers": addrs["LOGIN"]}, underPrefix("consumer.override.", authority.asTrustStore()))
		s.connect(own, keys{"kafka.api.secret": "other"})
		s.awaitTasks(s.name, "FAILED", "the login was refused")
		s.connect(own, keys{"kafka.api.secret": "ann-secret"})
		s.awaitTasks(s.name, "RUNNING", "")
		require.Len(t, s.settle(kv("b", `{"n": 2}`)), 2)
	})
}
