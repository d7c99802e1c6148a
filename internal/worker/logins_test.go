package worker

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/builtin"
	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/kafkaclient"
)

type clientKeys = kafkaclient.Settings

const workersLogin = `PlainLoginModule required username="worker" password="worker-secret";`

var securedWorker = clientKeys{
	"bootstrap.servers": "a:1,b:1", "security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN", "sasl.jaas.config": workersLogin,
	"ssl.truststore.location": "trust.jks", "ssl.keystore.location": "key.jks", "ssl.key.password": "key-secret",
}

func securedConfig(t *testing.T, extra clientKeys) *Config {
	c, err := ParseConfig(securedWorker.With(extra, ""), connector.Plugins{}, nil)
	require.NoError(t, err)
	return c
}

func prefixed(prefix string, settings clientKeys) clientKeys {
	all := clientKeys{}
	for key, value := range settings {
		all[prefix+key] = value
	}
	return all
}

func TestClientsInheritTheWorkersSecurityUnlessSetUpApart(t *testing.T) {
	c := securedConfig(t, clientKeys{"consumer.bootstrap.servers": "inner:1", "admin.security.protocol": "SASL_PLAINTEXT"})
	require.Equal(t, clientKeys{"bootstrap.servers": "inner:1"}, c.settings(consumerKind))
	require.Equal(t, securedWorker, c.settings(producerKind))
	require.Equal(t, workersLogin, c.settings(adminKind)["sasl.jaas.config"])

	c = securedConfig(t, clientKeys{"consumer.security.protocol": "SASL_SSL"})
	require.Equal(t, clientKeys{"bootstrap.servers": "a:1,b:1", "security.protocol": "SASL_SSL"}, c.settings(consumerKind))
}

func TestAConnectorCannotDivertTheWorkersLogin(t *testing.T) {
	for _, kind := range clientKinds {
		for _, extra := range []clientKeys{nil, prefixed(string(kind), securedWorker)} {
			c := securedConfig(t, extra)
			overridden := func(overrides clientKeys) clientKeys {
				return c.client(kind, prefixed(kind.override(), overrides), cloudLogin{}).settings
			}
			for key, value := range (clientKeys{
				"bootstrap.servers": "a:1,b:1,c:1", "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "SCRAM-SHA-256",
				"sasl.oauthbearer.token.endpoint.url": "https://c", "ssl.truststore.location": "", "ssl.truststore.certificates": "PEM",
				"ssl.endpoint.identification.algorithm": "",
			}) {
				require.Empty(t, overridden(clientKeys{key: value}).LoginSecret(), key)
			}
			elsewhere := overridden(clientKeys{"bootstrap.servers": "c:1"})
			require.Empty(t, elsewhere["ssl.keystore.location"]+elsewhere["ssl.key.password"])
			same := overridden(clientKeys{"bootstrap.servers": "SASL_SSL://b:1, a:1", "security.protocol": "sasl_ssl", "client.id": "mine"})
			require.Equal(t, "worker-secret", same.LoginSecret())
		}
	}
}

func TestAReferenceCannotFetchTheWorkersLoginForAnotherAddress(t *testing.T) {
	t.Setenv("TEST_PASSWORD", "worker-secret")
	t.Setenv("TEST_LOGIN", workersLogin)
	compiler := Compiler{Sources: builtin.Sources(), Config: securedConfig(t, clientKeys{"config.providers": "env", "config.providers.env.class": "EnvVarConfigProvider"})}
	refused := func(config clientKeys) bool {
		return strings.Contains(compiler.Validate(config).Err().Error(), "the worker's own Kafka credentials")
	}
	login := clientKeys{"consumer.override.sasl.jaas.config": "${env:TEST_LOGIN}"}
	require.False(t, refused(login))
	require.True(t, refused(login.With(clientKeys{"consumer.override.bootstrap.servers": "c:1"}, "")))
	require.True(t, refused(clientKeys{"weaviate.api.key": "${env:TEST_PASSWORD}"}))
	require.True(t, refused(clientKeys{"transforms.a.static.value": "x${env:TEST_LOGIN}"}))
}

func clientFaults(c *Config, config clientKeys) error {
	p := configparser.New(config)
	c.compileClients(p, config)
	return p.Err()
}

func TestTheOverridePolicy(t *testing.T) {
	login, tuning := clientKeys{"admin.override.sasl.jaas.config": workersLogin}, clientKeys{"consumer.override.max.poll.records": "1"}
	cloud := clientKeys{cloudKeyKey: "key", cloudSecretKey: "secret"}
	for policy, allowed := range map[string][3]bool{
		"All": {true, true, true}, "None": {}, "Allowlist": {false, true, false},
		"org.apache.kafka.connect.connector.policy.PrincipalConnectorClientConfigOverridePolicy": {true, false, true},
	} {
		c := securedConfig(t, clientKeys{policyKey: policy, allowlistKey: "max.poll.records"})
		for i, config := range []clientKeys{login, tuning, cloud} {
			require.Equal(t, allowed[i], clientFaults(c, config) == nil, "%s: %v", policy, config)
		}
	}
	require.NoError(t, clientFaults(securedConfig(t, clientKeys{policyKey: "None", "security.protocol": "PLAINTEXT"}), cloud), "unused keys override nothing")
}

func TestAProducerNeedsALoginOnlyForDeadLetters(t *testing.T) {
	c := securedConfig(t, clientKeys{"producer.security.protocol": "SASL_SSL"})
	require.NoError(t, clientFaults(c, nil))
	require.ErrorContains(t, clientFaults(c, clientKeys{"errors.deadletterqueue.topic.name": "dead"}), "producer.override.sasl.jaas.config: a login is required")
}

func TestCloudKeysUseTLSWithTheConnectorsOwnBrokers(t *testing.T) {
	c, cloud := securedConfig(t, clientKeys{"security.protocol": "PLAINTEXT"}), cloudLogin{true, "key", `se"cret\`}
	config := clientKeys{"consumer.override.bootstrap.servers": "cloud:1"}
	consumer := c.client(consumerKind, config, cloud).settings
	require.Subset(t, consumer, clientKeys{"security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN"})
	require.Equal(t, cloud.secret, consumer.LoginSecret())
	require.False(t, c.client(producerKind, config, cloud).usesCloudLogin)
}

func TestAConnectorsErrorsConfirmNoGuessAtTheAPIsSecrets(t *testing.T) {
	t.Setenv("API_TOKEN", "fetched-token")
	t.Setenv("CLIENT", "fetched-client")
	c, err := ParseConfig(securedWorker.With(clientKeys{
		"rest.password": "api-secret", "rest.token": "${env:API_TOKEN}", "client.id": "${env:CLIENT}",
		"config.providers": "env", "config.providers.env.class": "EnvVarConfigProvider",
	}, ""), connector.Plugins{}, func(p *configparser.Parser) {
		p.Section("rest.", []connector.Key{{Name: "password", Type: connector.Password}, {Name: "token", Type: connector.Password}})
	})
	require.NoError(t, err)
	const all = "worker-secret fetched-client api-secret fetched-token"
	require.Equal(t, "[hidden] [hidden] [hidden] [hidden]", c.Redact(all))
	require.Equal(t, "[hidden] [hidden] api-secret fetched-token", Compiler{Sources: builtin.Sources(), Config: c}.compile(map[string]string{"name": "c"}).redactor.Redact(all))
}
