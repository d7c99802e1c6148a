package kafkaclient

import (
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"slices"
	"strings"

	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/jaas"
)

// The keys of a SASL login.
const (
	MechanismKey = "sasl.mechanism"
	JAASKey      = "sasl.jaas.config"
)

const (
	plainModule = "PlainLoginModule"
	scramModule = "ScramLoginModule"
	oauthModule = "OAuthBearerLoginModule"

	mechanisms = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER"
	noKerberos = "Kerberos (GSSAPI) is not supported; use mutual TLS, or " + mechanisms
)

// javaHooks name Java classes that take over a login. Only those whose work is built in are accepted.
var javaHooks = []struct {
	key     string
	builtIn []string
}{
	{"sasl.login.callback.handler.class", []string{"OAuthBearerLoginCallbackHandler"}},
	{"sasl.client.callback.handler.class", []string{"SaslClientCallbackHandler", "OAuthBearerSaslClientCallbackHandler"}},
	{"sasl.login.class", []string{"DefaultLogin", "OAuthBearerRefreshingLogin"}},
	{"sasl.oauthbearer.jwt.retriever.class", []string{"DefaultJwtRetriever", "ClientCredentialsJwtRetriever"}},
}

var saslKeys = append([]connector.Key{
	{Name: MechanismKey, Type: connector.String, Address: true, Doc: "One of " + mechanisms + ". Unset, the login module decides, except between the two SCRAMs."},
	{Name: JAASKey, Type: connector.Password, Check: checkJAAS, Doc: "The login, such as `" + plainModule + ` required username="u" password="p";` + "`."},
}, hookKeys()...)

func hookKeys() (keys []connector.Key) {
	for _, hook := range javaHooks {
		keys = append(keys, connector.Key{Name: hook.key, Type: connector.String, Doc: "Refused, except for Kafka's own `" + strings.Join(hook.builtIn, "` or `") + "`."})
	}
	return keys
}

func checkJAAS(value string) error {
	_, err := jaas.Parse(value)
	return err
}

// A login is one SASL mechanism with its credentials.
type login interface{ apply(*sarama.Config) }

func parseLogin(config connector.Config) (login, error) {
	mechanism := strings.ToUpper(config.String(MechanismKey))
	switch mechanism {
	case "", sarama.SASLTypePlaintext, sarama.SASLTypeSCRAMSHA256, sarama.SASLTypeSCRAMSHA512, sarama.SASLTypeOAuth:
	case sarama.SASLTypeGSSAPI:
		return nil, connector.Faultf(MechanismKey, noKerberos)
	default:
		return nil, connector.Faultf(MechanismKey, "%q is not supported; use %s", config.String(MechanismKey), mechanisms)
	}
	if err := checkHooks(config); err != nil {
		return nil, err
	}
	if !config.Has(JAASKey) {
		return nil, connector.Faultf(JAASKey, "a login is required, since %s is %s", ProtocolKey, config.String(ProtocolKey))
	}
	entry, _ := jaas.Parse(config.String(JAASKey)) // its key has checked it
	switch module := configparser.SimpleName(entry.Module); {
	case module == "Krb5LoginModule":
		return nil, connector.Faultf(JAASKey, noKerberos)
	case module != plainModule && module != scramModule && module != oauthModule:
		return nil, connector.Faultf(JAASKey, "its login module is not one of: %s, %s, %s", plainModule, scramModule, oauthModule)
	case mechanism != "" && (module == oauthModule) != (mechanism == sarama.SASLTypeOAuth):
		return nil, connector.Faultf(MechanismKey, "%s does not go with the %s in %s", mechanism, module, JAASKey)
	case module == oauthModule:
		return parseOAuth(config, entry.Options)
	case mechanism == "" && module == scramModule:
		return nil, connector.Faultf(MechanismKey, "choose SCRAM-SHA-256 or SCRAM-SHA-512")
	case entry.Options["username"] == "" || entry.Options["password"] == "":
		return nil, connector.Faultf(JAASKey, "it needs the options username and password")
	default:
		return passwordLogin{mechanism, entry.Options}, nil
	}
}

func checkHooks(config connector.Config) error {
	var faults []error
	for _, hook := range javaHooks {
		class := config.String(hook.key)
		kafkas := strings.HasPrefix(class, "org.apache.kafka.") || !strings.Contains(class, ".")
		if builtIn := kafkas && slices.Contains(hook.builtIn, configparser.SimpleName(class)); class != "" && !builtIn {
			faults = append(faults, connector.Faultf(hook.key, "vecsink cannot run the Java class %s; it logs in with a password or with OAuth client credentials", class))
		}
	}
	return errors.Join(faults...)
}

// A passwordLogin is SCRAM if its mechanism says so, and otherwise PLAIN.
type passwordLogin struct {
	mechanism string
	options   map[string]string
}

func (l passwordLogin) apply(c *sarama.Config) {
	sasl := &c.Net.SASL
	sasl.Mechanism, sasl.User, sasl.Password = sarama.SASLMechanism(l.mechanism), l.options["username"], l.options["password"]
	template := scram{delegated: strings.EqualFold(l.options["tokenauth"], "true")}
	switch l.mechanism {
	case sarama.SASLTypeSCRAMSHA256:
		template.hash = sha256.New
	case sarama.SASLTypeSCRAMSHA512:
		template.hash = sha512.New
	default:
		sasl.Mechanism = sarama.SASLTypePlaintext
		return
	}
	sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return new(template) }
}
