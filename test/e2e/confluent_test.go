package e2e

import (
	"crypto/tls"
	"net/http"
	"os"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"vecsink/internal/config/propfile"
	"vecsink/test/testenv"
)

// The files are those of docs/guides/deploying.md, with a local broker and registry in Confluent Cloud's place.
func TestACustomConnectorsConfigDeploysUnchanged(t *testing.T) {
	t.Parallel()
	authority := certify(t, "authority", nil)
	broker := startSASLBroker(t, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{certify(t, "broker", authority).Certificate}}))
	login := broker.Configure
	broker.Configure = func(c *sarama.Config) {
		login(c)
		c.Net.TLS.Enable, c.Net.TLS.Config = true, &tls.Config{RootCAs: authority.pool()}
	}
	registry := startRegistry(t)
	registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		user, password, _ := r.BasicAuth()
		refused := user != "registry-key" || password != "registry-secret"
		if refused {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return refused
	})
	row := avroRecord(1, `{"name": "n", "type": "int"}`).register(registry)

	text, err := os.ReadFile("../../examples/confluent-cloud/worker.properties")
	require.NoError(t, err)
	settings, err := propfile.Parse(text)
	require.NoError(t, err)
	cmd := workerCommand(t, merged(settings, workerKeys(broker.Kafka), authority.asTrustStore(), keys{"value.converter.schema.registry.url": registry.URL}))
	cmd.Env = append(os.Environ(), "CLOUD_KAFKA_KEY=worker", "CLOUD_KAFKA_SECRET=worker-secret", "CLOUD_REGISTRY_LOGIN=registry-key:registry-secret")
	s := &stream{worker: joinWorker(t, cmd), kafka: broker.Kafka, store: testenv.Weaviate(t), name: testenv.UniqueName(t, "Items")}
	s.collection = s.name

	text, err = os.ReadFile("../../examples/confluent-cloud/connector.json")
	require.NoError(t, err)
	config := merged(decode[keys](t, string(text)), s.config(), keys{"name": s.name, "kafka.api.key": "reader", "kafka.api.secret": "reader-secret"})
	require.NotContains(t, s.expect(http.StatusOK, http.MethodPut, validatePath, config), `"warnings"`)
	s.connect(config)
	requireObjects(t, map[string]props{"a": {"n": 1.0}}, s.settle(row.message(t, "a", props{"n": 1})))
	require.True(t, broker.sawLogin("reader"))
	require.NotContains(t, s.expect(http.StatusOK, http.MethodPut, validatePath, config)+s.expect(http.StatusOK, http.MethodGet, s.path("/tasks"), nil), "registry-secret")

	s.connect(config, avroValues(registry.URL))
	s.produce(row.message(t, "b", props{"n": 2}))
	s.awaitTasks(s.name, "FAILED", "401") // the worker's login goes to no address that a connector names
	s.connect(config, avroValues(registry.URL), keys{
		"confluent.custom.schema.registry.auto": "false", "value.converter.basic.auth.credentials.source": "USER_INFO",
		"value.converter.basic.auth.user.info": "registry-key:registry-secret",
	})
	s.awaitTasks(s.name, "RUNNING", "")
	require.Len(t, s.settle(), 2)
}
