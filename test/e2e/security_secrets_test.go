package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// Every planted secret begins with one of these. Those that a config spells out are stored, as in Connect.
const (
	providedMark = "provided-secret"
	typedMark    = "typed-secret"
)

// A planter hides secrets behind each config provider in turn, and types every fourth.
type planter struct {
	t     *testing.T
	dir   string
	env   []string
	count int
}

// plant returns what to write for a secret of that form, in which %s is the secret part.
func (p *planter) plant(form string) string {
	p.count++
	if p.count%4 == 0 {
		return fmt.Sprintf(form, fmt.Sprint(typedMark, p.count))
	}
	return p.provide(p.count%4, fmt.Sprintf(form, fmt.Sprint(providedMark, p.count)))
}

func (p *planter) provide(provider int, value string) string {
	p.count += 4
	name := fmt.Sprint("PLANTED_", p.count)
	path := filepath.Join(p.dir, name)
	switch provider {
	case 1:
		require.NoError(p.t, os.WriteFile(path, []byte("key="+value), 0o600))
		return "${file:" + path + ":key}"
	case 2:
		require.NoError(p.t, os.WriteFile(path, []byte(value+"\n"), 0o600))
		return "${dir:" + p.dir + ":" + name + "}"
	default:
		p.env = append(p.env, name+"="+value)
		return "${env:" + name + "}"
	}
}

// startEchoServer answers with that status and with the request's headers, as a careless server might.
func startEchoServer(t *testing.T, status int) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		message := fmt.Sprint("echo ", r.Header["Authorization"], r.Header["X-Key"], password)
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(props{"error_code": 40403, "message": message, "error": []props{{"message": message}}})
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// passwordKeys returns all that the config's plugins and clients declare.
func passwordKeys(w *worker, config keys) (names []string) {
	for _, c := range decode[validation](w.t, w.expect(http.StatusOK, http.MethodPut, validatePath, config)).Configs {
		if name := c.Definition.Name; c.Definition.Type == "PASSWORD" {
			names = append(names, name)
			// Validation lists overrides only when they are set. The registry client has the same stores.
			if store, ok := strings.CutPrefix(name, "value.converter.schema.registry.ssl."); ok {
				names = append(names, "consumer.override.ssl."+store, "producer.override.ssl."+store, "admin.override.ssl."+store)
			}
		}
	}
	for _, client := range []string{"consumer", "producer", "admin"} {
		names = append(names, client+".override.sasl.jaas.config", client+".override.sasl.oauthbearer.client.credentials.client.secret")
	}
	return names
}

func TestSecurityNoSecretEscapes(t *testing.T) {
	t.Parallel()
	broker := startSASLBroker(t)
	p := &planter{t: t, dir: t.TempDir()}
	s := streamOn(t, broker.Kafka, testenv.Weaviate(t), 1, plainAs("worker"))
	avro := keys{"name": s.name, "value.converter": "AvroConverter", "value.converter.schema.registry.url": startEchoServer(t, http.StatusNotFound)}

	everything := keys{}
	for _, name := range passwordKeys(s.worker, s.config(avro)) {
		form := "%s"
		switch {
		case strings.HasSuffix(name, "jaas.config"):
			form = "PlainLoginModule required username='reader' password='%s';"
		case strings.HasSuffix(name, "user.info"):
			form = "user:%s"
		case strings.HasSuffix(name, "headers"):
			form = "X-Key=%s"
		}
		everything[name] = p.plant(form)
	}
	require.Greater(t, len(everything), 30)
	only := func(parts ...string) keys {
		some := keys{}
		for name, value := range everything {
			for _, part := range parts {
				if strings.Contains(name, part) {
					some[name] = value
				}
			}
		}
		return some
	}
	plain, inURL := p.provide(1, providedMark+`"a,`+providedMark+"b"), "http://app:"+p.provide(3, providedMark+"-url")+"@127.0.0.1:notaport/db"
	long := p.provide(1, providedMark+strings.Repeat("-long", 100))
	registryLogin := keys{"value.converter.basic.auth.user.info": p.provide(2, "user:"+providedMark)}
	workerKeys := merged(workerKeys(broker.Kafka), plainAs("worker"), keys{
		"log.level": "DEBUG", "config.providers": "file,dir,env", "rest.auth.tokens": p.provide(3, providedMark+"-token"),
		"config.providers.file.class": "FileConfigProvider", "config.providers.file.param.allowed.paths": p.dir,
		"config.providers.dir.class": "DirectoryConfigProvider", "config.providers.dir.param.allowed.paths": p.dir,
		"config.providers.env.class": "EnvVarConfigProvider", "config.providers.env.param.allowlist.pattern": "PLANTED_.*",
	})
	s.terminate()
	cmd := workerCommand(t, workerKeys)
	cmd.Env = append(os.Environ(), p.env...)
	s.worker = joinWorker(t, cmd)
	s.header.Set("Authorization", "Bearer "+providedMark+"-token")

	var shown []string
	send := func(status int, method, path string, body any) {
		shown = append(shown, s.expect(status, method, path, body))
	}
	readAll := func() {
		for _, path := range []string{"", "/config", "/status", "/tasks", "/tasks-config", "/topics", "/offsets"} {
			_, answer := s.request(http.MethodGet, s.path(path), nil) //nolint:bodyclose // closed already
			shown = append(shown, answer)
		}
		send(http.StatusOK, http.MethodGet, "/connectors?expand=info&expand=status", nil)
		send(http.StatusOK, http.MethodGet, "/metrics", nil)
	}
	// Faults that would quote their key's value.
	for _, name := range []string{
		"batch.size", "topics", "topics.regex", "transforms", "predicates", "value.converter", "consistency.level", "name",
		"consumer.override.bootstrap.servers", "consumer.override.sasl.mechanism", "consumer.override.sasl.jaas.config",
	} {
		config := s.config(avro, everything, keys{name: plain, "weaviate.connection.url": inURL})
		send(http.StatusBadRequest, http.MethodPut, s.path("/config"), config)
		send(http.StatusOK, http.MethodPut, validatePath, config)
	}
	// Servers that repeat what they were sent, and key stores that do not open.
	s.produce(kv("a", "\x00\x00\x00\x00\x01\x02"))
	store := merged(only("weaviate."), keys{"weaviate.auth.scheme": "API_KEY", "weaviate.grpc.url": ""})
	for _, step := range []struct {
		config       keys
		state, trace string
	}{
		{only("consumer.override.sasl."), "FAILED", `no user has the password \[hidden]`},
		{only("kafka.api."), "FAILED", `no user has the password \[hidden]`},
		{merged(only(".override."), keys{"consumer.override.security.protocol": "SSL"}), "FAILED", `ssl\.truststore`},
		{merged(store, keys{"weaviate.connection.url": startEchoServer(t, http.StatusServiceUnavailable)}), "RUNNING", `retrying.*echo.*\[hidden]`},
		{merged(store, keys{"weaviate.connection.url": startEchoServer(t, http.StatusUnauthorized)}), "FAILED", "401"},
		{merged(avro, only("converter.schema.registry.ssl.")), "FAILED", `ssl\.truststore`},
		{merged(avro, only("converter.bearer."), keys{"value.converter.schema.registry.url": startEchoServer(t, http.StatusUnauthorized)}), "FAILED", "401"},
	} {
		send(http.StatusCreated, http.MethodPut, s.path("/config"), s.config(step.config))
		s.awaitTasks(s.name, step.state, step.trace)
		readAll()
		send(http.StatusNoContent, http.MethodDelete, s.path(""), nil)
	}
	s.connect(avro, registryLogin, s.tolerant(), keys{"errors.log.enable": "true"})
	s.drain()
	readAll()
	require.Contains(t, s.deadLetters(), "a")
	require.Equal(t, registryLogin["value.converter.basic.auth.user.info"],
		decode[keys](t, s.expect(http.StatusOK, http.MethodGet, s.path("/config"), nil))["value.converter.basic.auth.user.info"], "references are echoed as typed")
	// A bad record's cause that quotes a secret, cut short.
	s.connect(s.tolerant(), keys{
		"transforms": "add,cast", "transforms.cast.type": "Cast$Value", "transforms.cast.spec": "n:int32",
		"transforms.add.type": "InsertField$Value", "transforms.add.static.field": "n", "transforms.add.static.value": long,
	})
	s.awaitTasks(s.name, "RUNNING", "")
	s.drain(kv("b", `{}`))
	require.Contains(t, s.deadLetters()["b"], "[hidden]")
	s.terminate()

	content := func(topic string) (texts []string) {
		for _, m := range s.kafka.ReadAll(t, topic) {
			texts = append(texts, fmt.Sprint(string(m.Key), string(m.Value), headersOf(m)))
		}
		require.NotEmpty(t, texts, topic)
		return texts
	}
	for place, texts := range map[string][]string{
		"a reply": shown, "the log": strings.Split(s.log(), "\n"), "a dead letter": content(s.name + ".dead"),
		"the status topic": content("vecsink-status"), "the config topic": content("vecsink-configs"),
	} {
		for _, text := range texts {
			require.NotContains(t, text, providedMark, place)
			require.NotContains(t, text, base64.StdEncoding.EncodeToString([]byte("user:"+providedMark)), place)
			require.NotContains(t, text, "worker-secret", place)
			if place != "the config topic" {
				require.NotContains(t, text, typedMark, place)
			}
		}
	}
}

func TestSecurityAMaskStandsForItsSecretWhileNoAddressChanges(t *testing.T) {
	s := newStream(t)
	revealing := startWorker(t, s.kafka, keys{"rest.secrets.reveal": "true"})
	const registryKey, loginKey = "value.converter.schema.registry.url", "value.converter.basic.auth.user.info"
	registry, otherRegistry := startEchoServer(t, http.StatusNotFound), startEchoServer(t, http.StatusNotFound)
	secrets := keys{"weaviate.api.key": "store-secret", loginKey: "user:registry-secret"}
	s.connect(secrets, keys{"value.converter": "AvroConverter", registryKey: registry})
	masked := decode[keys](t, s.expect(http.StatusOK, http.MethodGet, s.path("/config"), nil))
	require.Subset(t, masked, keys{"weaviate.api.key": "[hidden]", loginKey: "[hidden]"})

	require.Zero(t, decode[validation](t, s.expect(http.StatusOK, http.MethodPut, validatePath, masked)).ErrorCount)
	s.expect(http.StatusOK, http.MethodPut, s.path("/config"), merged(masked, keys{"batch.size": "7"}))
	s.expect(http.StatusOK, http.MethodPatch, s.path("/config"), keys{"value.converter": "ProtobufConverter"})
	for key, value := range (keys{
		registryKey: otherRegistry, "weaviate.connection.url": otherRegistry, "weaviate.grpc.url": "", "connector.class": "WeaviateSink",
		"value.converter.schema.registry.ssl.endpoint.identification.algorithm": "", "consumer.override.bootstrap.servers": s.kafka.Addr,
	}) {
		require.Contains(t, s.errorMessage(http.StatusBadRequest, http.MethodPut, s.path("/config"), merged(masked, keys{key: value})), key+" has changed")
		require.Contains(t, s.errorMessage(http.StatusBadRequest, http.MethodPatch, s.path("/config"), keys{key: value}), key+" has changed")
	}
	require.Contains(t, s.errorMessage(http.StatusBadRequest, http.MethodPut, "/connectors/copy/config", merged(masked, keys{"name": "copy"})), "no stored secret")

	// The address must not be changed while the converter that reads it is switched off, either.
	s.expect(http.StatusOK, http.MethodPatch, s.path("/config"), keys{"value.converter": "JsonConverter"})
	require.NotContains(t, s.expect(http.StatusOK, http.MethodPatch, s.path("/config"), keys{registryKey: otherRegistry}), "registry-secret")
	require.Contains(t, s.errorMessage(http.StatusBadRequest, http.MethodPatch, s.path("/config"), keys{"value.converter": "AvroConverter"}), registryKey)

	require.Subset(t, decode[keys](t, revealing.expect(http.StatusOK, http.MethodGet, s.path("/config"), nil)), secrets)
	s.expect(http.StatusOK, http.MethodPatch, s.path("/config"), merged(secrets, keys{"value.converter": "AvroConverter"}))
}
