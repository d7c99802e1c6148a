package e2e

import (
	"crypto/tls"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"vecsink/test/testenv"
)

const wrongPassword = "wrong-password"

// A saslBroker has the users worker, reader, writer and admin, each with the password <user>-secret.
type saslBroker struct {
	*testenv.Kafka
	plainLogins sync.Map // a set of users
}

func startSASLBroker(t *testing.T, extra ...kfake.Opt) *saslBroker {
	options := []kfake.Opt{
		kfake.EnableSASL(), kfake.Superuser("PLAIN", "test", "test"),
		kfake.Superuser("SCRAM-SHA-256", "worker", "worker-secret"), kfake.Superuser("SCRAM-SHA-512", "worker", "worker-secret"),
	}
	for _, user := range []string{"worker", "reader", "writer", "admin"} {
		options = append(options, kfake.Superuser("PLAIN", user, user+"-secret"))
	}
	b := &saslBroker{Kafka: testenv.Broker(t, append(options, extra...)...)}
	b.Configure = func(c *sarama.Config) { c.Net.SASL.Enable, c.Net.SASL.User, c.Net.SASL.Password = true, "test", "test" }
	// Apache Kafka answers a wrong password, where the embedded broker would hang up.
	b.Cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		b.Cluster.KeepControl()
		parts := strings.Split(string(r.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes), "\x00")
		if len(parts) != 3 {
			return nil, nil, false
		}
		b.plainLogins.Store(parts[1], nil)
		if parts[2] == "test" || parts[2] == parts[1]+"-secret" {
			return nil, nil, false
		}
		refusal := r.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		refusal.ErrorCode, refusal.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new("no user has the password "+parts[2])
		return refusal, nil, true
	})
	return b
}

func (b *saslBroker) sawLogin(user string) bool {
	_, saw := b.plainLogins.Load(user)
	return saw
}

func plainAs(user string) keys {
	return merged(keys{"security.protocol": "SASL_PLAINTEXT"}, passwordLogin("PLAIN", user, user+"-secret"))
}

// requireFlow checks the consumer, the dead letter producer and the admin client.
func (s *stream) requireFlow(extra ...keys) {
	s.t.Helper()
	s.connect(byKey, s.tolerant(), merged(extra...))
	s.awaitTasks(s.name, "RUNNING", "")
	requireObjects(s.t, map[string]props{"a": {"n": 1.0}}, s.settle(kv("a", `{"n": 1}`), kv("bad", `{`)))
	require.Contains(s.t, s.deadLetters(), "bad")
	require.Contains(s.t, s.expect(http.StatusOK, http.MethodGet, s.path("/offsets"), nil), `"kafka_offset":2`)
}

func TestSecurityOneLoginServesEveryClient(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			streamOn(t, startSASLBroker(t).Kafka, testenv.Weaviate(t), 1, plainAs("worker"), passwordLogin(mechanism, "worker", "worker-secret")).requireFlow()
		})
	}
}

func TestSecurityEachClientMayHaveItsOwnLogin(t *testing.T) {
	t.Parallel()
	broker := startSASLBroker(t)
	streamOn(t, broker.Kafka, testenv.Weaviate(t), 1, plainAs("worker"),
		underPrefix("consumer.", plainAs("reader")), underPrefix("producer.", plainAs("writer")), underPrefix("admin.", plainAs("admin"))).requireFlow()
	for _, user := range []string{"worker", "reader", "writer", "admin"} {
		require.True(t, broker.sawLogin(user), user)
	}
}

func TestSecurityAWrongPasswordIsFatal(t *testing.T) {
	t.Parallel()
	broker := startSASLBroker(t)
	wrong := passwordLogin("PLAIN", "worker", wrongPassword)
	output := refusedStart(t, workerKeys(broker.Kafka), plainAs("worker"), wrong)
	require.Contains(t, output, "the login was refused; check sasl.jaas.config")
	require.NotContains(t, output, wrongPassword)

	s := streamOn(t, broker.Kafka, testenv.Weaviate(t), 1, plainAs("worker"))
	for cause, config := range map[string]keys{
		"the login was refused":     underPrefix("consumer.override.", wrong),
		"dead letter.*was refused":  merged(s.tolerant(), underPrefix("producer.override.", wrong)),
		"does not offer this sasl.": {"consumer.override.sasl.mechanism": "OAUTHBEARER", "consumer.override.sasl.oauthbearer.token.endpoint.url": "http://" + broker.Addr, "consumer.override.sasl.jaas.config": "OAuthBearerLoginModule required clientId=a clientSecret=b;"},
	} {
		s.connect(config)
		require.NotContains(t, s.awaitTasks(s.name, "FAILED", cause).Tasks[0].Trace, wrongPassword)
	}
}

func TestSecurityMutualTLS(t *testing.T) {
	t.Parallel()
	authority := certify(t, "authority", nil)
	client := certify(t, "client", authority)
	kafka := testenv.Broker(t, kfake.TLS(&tls.Config{
		Certificates: []tls.Certificate{certify(t, "broker", authority).Certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: authority.pool(),
	}))
	kafka.Configure = func(c *sarama.Config) {
		c.Net.TLS.Enable, c.Net.TLS.Config = true, &tls.Config{RootCAs: authority.pool(), Certificates: []tls.Certificate{client.Certificate}}
	}
	ssl, stranger := merged(workerKeys(kafka), keys{"security.protocol": "ssl"}), certify(t, "stranger", nil)
	require.Contains(t, refusedStart(t, ssl, stranger.asTrustStore(), client.asKeyStore()), "the broker's certificate is not trusted")
	require.Contains(t, refusedStart(t, ssl, authority.asTrustStore()), "the TLS handshake was refused")
	require.Contains(t, refusedStart(t, ssl, keys{"ssl.truststore.location": t.TempDir()}), "ssl.truststore.location: ")

	s := streamOn(t, kafka, testenv.Weaviate(t), 1, ssl, authority.asTrustStore(), client.asKeyStore())
	s.requireFlow()
	s.connect(byKey, underPrefix("consumer.override.", stranger.asTrustStore()))
	s.awaitTasks(s.name, "FAILED", "the broker's certificate is not trusted")
}

func TestSecurityAConnectorWithOtherBrokersBringsItsOwnLogin(t *testing.T) {
	t.Parallel()
	home, other := startSASLBroker(t), startSASLBroker(t)
	s := streamOn(t, home.Kafka, testenv.Weaviate(t), 1, plainAs("worker"), underPrefix("consumer.", plainAs("worker")))
	elsewhere := keys{"consumer.override.bootstrap.servers": other.Addr}
	require.Contains(t, s.errorMessage(http.StatusBadRequest, http.MethodPut, s.path("/config"), s.config(elsewhere)),
		"the worker's own is not used, because the connector changes bootstrap.servers")

	s.kafka = other.Kafka
	s.connect(byKey, elsewhere, underPrefix("consumer.override.", passwordLogin("PLAIN", "reader", "reader-secret")))
	require.Len(t, s.settle(kv("a", `{"n": 1}`)), 1)
	require.Contains(t, s.expect(http.StatusOK, http.MethodGet, s.path("/offsets"), nil), `"kafka_offset":1`)
	require.False(t, other.sawLogin("worker"))
}

func TestSecurityConfluentCloudsKeysApplyWhereTheWorkerUsesSASL(t *testing.T) {
	t.Parallel()
	example, err := os.ReadFile("../../examples/weaviate-confluent-cloud-sink.json")
	require.NoError(t, err)
	placeholders := keys{}
	for key, value := range decode[props](t, string(example)) {
		if strings.HasPrefix(key, "kafka.") {
			placeholders[key] = value.(string)
		}
	}
	require.Len(t, placeholders, 3)
	streamOn(t, testenv.Broker(t), testenv.Weaviate(t), 1).requireFlow(placeholders)

	broker := startSASLBroker(t)
	s := streamOn(t, broker.Kafka, testenv.Weaviate(t), 1, plainAs("worker"))
	s.connect(placeholders)
	s.awaitTasks(s.name, "FAILED", "the login was refused")
	s.requireFlow(placeholders, keys{"kafka.api.key": "reader", "kafka.api.secret": "reader-secret"})
	require.True(t, broker.sawLogin("reader"))
}
