package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/builtin"
	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/test/testenv"
)

// A keyHolder is a plugin with secret keys, and the config that makes it send them to a server.
type keyHolder struct {
	prefix string
	aim    func(url string) keys
}

var keyHolders = map[string]keyHolder{
	"WeaviateSinkConnector": {"", func(url string) keys {
		return keys{"weaviate.connection.url": url}
	}},
	"QdrantSinkConnector": {"", func(url string) keys {
		return keys{"connector.class": "QdrantSinkConnector", "qdrant.grpc.url": url}
	}},
	"PgvectorSinkConnector": {"", func(url string) keys {
		return keys{"connector.class": "PgvectorSinkConnector", "connection.url": strings.Replace(url, "http://", "postgres://app:"+typedMark+"-url@", 1) + "/db"}
	}},
	"ElasticsearchSinkConnector": {"", func(url string) keys {
		return keys{"connector.class": "ElasticsearchSinkConnector", "connection.url": url}
	}},
	"OpenSearchSinkConnector": {"", func(url string) keys {
		return keys{"connector.class": "OpenSearchSinkConnector", "connection.url": url}
	}},
	"EmbeddingVectorStrategy": {"", func(url string) keys {
		return keys{"vector.strategy": "EmbeddingVectorStrategy", "embedding.provider": "openai", "embedding.url": url, "embedding.model": "m", "embedding.fields": "text"}
	}},
	"Remote": {"transforms.call.", func(url string) keys {
		return keys{"transforms": "call", "transforms.call.type": "Remote", "transforms.call.url": url}
	}},
}

// companions are the keys without which a secret is not sent.
var companions = map[string]keys{
	"weaviate.api.key":            {"weaviate.auth.scheme": "API_KEY"},
	"weaviate.oidc.client.secret": {"weaviate.auth.scheme": "OIDC_CLIENT_CREDENTIALS"},
	"connection.password":         {"connection.username": "app"},
}

func secretKeysOf[T any](found map[string][]string, plugins []connector.Plugin[T]) {
	for _, plugin := range plugins {
		for _, key := range plugin.Keys {
			if key.Type == connector.Password {
				found[configparser.SimpleName(plugin.Class)] = append(found[configparser.SimpleName(plugin.Class)], key.Name)
			}
		}
	}
}

// Converters' and Kafka's secrets are planted by TestSecurityNoSecretEscapes.
func TestSecurityNoSinkOrStepLetsASecretEscape(t *testing.T) {
	t.Parallel()
	all, secretKeys := builtin.Plugins(), map[string][]string{}
	secretKeysOf(secretKeys, all.Sinks)
	secretKeysOf(secretKeys, all.VectorStrategies)
	secretKeysOf(secretKeys, all.Transforms)
	s := streamOn(t, testenv.Broker(t), testenv.Weaviate(t), 1, keys{"log.level": "DEBUG"})
	s.produce(kv("a", `{"text": "one"}`))
	var shown []string
	ask := func(method, path string, body any) {
		_, answer := s.request(method, path, body) //nolint:bodyclose // closed already
		shown = append(shown, answer)
	}
	for class, names := range secretKeys {
		holder, listed := keyHolders[class]
		require.True(t, listed, "add %s to keyHolders", class)
		for i, name := range slices.Concat(names, names) { // some exclude each other
			status := []int{http.StatusBadRequest, http.StatusUnauthorized}[i/len(names)]
			server := startEchoServer(t, status)
			if class == "PgvectorSinkConnector" { // which an HTTP server would keep waiting
				down := startProxy(t, strings.TrimPrefix(server, "http://"))
				down.SetDown(true)
				server = "http://" + down.Addr
			}
			config := s.config(byKey, s.tolerant(), holder.aim(server), keys{"name": s.name, "max.connection.retries": "0", "late.write.window.ms": "1"})
			config[holder.prefix+name] = fmt.Sprint(typedMark, i)
			if strings.HasSuffix(name, "headers") {
				config[holder.prefix+name] = fmt.Sprint("X-Key=", typedMark, i)
			}
			maps.Copy(config, companions[name])
			ask(http.MethodPost, "/try", props{"config": config, "records": []props{{"key": "a", "value": `{"text": "one"}`}}})
			// A key store that is no key store is refused, which provokes an error too.
			if response, answer := s.request(http.MethodPut, s.path("/config"), config); response.StatusCode != http.StatusCreated { //nolint:bodyclose // closed already
				shown = append(shown, answer)
				t.Logf("%s: %s", class, answer)
				continue
			}
			testenv.Eventually(t, waitTimeout, func() error {
				if tasks := s.status(s.name).Tasks; (len(tasks) == 0 || tasks[0].State != "FAILED") && s.committed() == 0 {
					return fmt.Errorf("%s has neither failed nor passed the record: %+v", class, tasks)
				}
				return nil
			})
			for _, path := range []string{"", "/status", "/tasks", "/overview", "/dead-letters"} {
				ask(http.MethodGet, s.path(path), nil)
			}
			ask(http.MethodPost, s.path("/search"), props{"query": "one"})
			ask(http.MethodPost, s.path("/diff"), merged(config, keys{holder.prefix + name: "X-Key=" + typedMark + "-new"}))
			ask(http.MethodGet, "/metrics", nil)
			s.expect(http.StatusNoContent, http.MethodPut, s.path("/stop"), nil)
			s.expect(http.StatusOK, http.MethodDelete, s.path("/offsets"), nil)
			s.expect(http.StatusNoContent, http.MethodDelete, s.path(""), nil)
		}
	}
	s.terminate()
	for _, topic := range []string{s.name + ".dead", "vecsink-status"} {
		for _, m := range s.kafka.ReadAll(t, topic) {
			shown = append(shown, fmt.Sprint(string(m.Value), headersOf(m)))
		}
	}
	everything := strings.Join(append(shown, s.log()), "\n")
	require.Regexp(t, `echo \[Bearer \[hidden]]`, everything, "the servers did repeat the secrets")
	for line := range strings.Lines(everything) {
		require.NotContains(t, line, typedMark)
	}
}
