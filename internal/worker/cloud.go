package worker

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
)

const (
	cloudModeKey   = "kafka.auth.mode"
	cloudKeyKey    = "kafka.api.key"
	cloudSecretKey = "kafka.api.secret"

	cloudRegistryKey = "confluent.custom.schema.registry.auto"

	apiKeyMode = "KAFKA_API_KEY"
)

// CloudKeys declares the keys of a Confluent Cloud custom connector.
var CloudKeys = []connector.Key{
	{Name: cloudModeKey, Type: connector.String, Default: apiKeyMode, Choices: []string{apiKeyMode, "SERVICE_ACCOUNT"}, Doc: "`SERVICE_ACCOUNT` uses the worker's login, as does `KAFKA_API_KEY` without a key."},
	{Name: cloudKeyKey, Type: connector.Password, Doc: "The connector's own Kafka user. It applies where the worker uses SASL, or the connector names its own brokers."},
	{Name: cloudSecretKey, Type: connector.Password, Doc: "That user's password."},
	{Name: "kafka.service.account.id", Type: connector.String, Doc: "Has no effect."},
	{Name: cloudRegistryKey, Type: connector.Boolean, Default: "false", Doc: "Whether a converter that names no registry gets the worker's, with its login: " +
		"the worker's `schema.registry.*`, `basic.auth.*` and `bearer.auth.*` keys under `key.converter.`, or else under `value.converter.`."},
	{Name: "confluent.connector.type", Type: connector.String, Choices: []string{"CUSTOM", "MANAGED"}, Doc: "Has no effect."},
	{Name: "confluent.custom.plugin.id", Type: connector.String, Doc: "Has no effect: `connector.class` chooses the plugin."},
	{Name: "confluent.custom.connection.endpoints", Type: connector.String, Doc: "Has no effect: the worker's own network decides what can be reached."},
	{Name: "confluent.custom.connect.plugin.runtime", Type: connector.String, Doc: "Has no effect."},
	{Name: "confluent.custom.connect.java.version", Type: connector.String, Doc: "Has no effect."},
}

type cloudLogin struct {
	given       bool
	key, secret string
}

func parseCloudLogin(p *configparser.Parser) cloudLogin {
	config := p.Section("", CloudKeys)
	if config.String(cloudModeKey) != apiKeyMode {
		return cloudLogin{}
	}
	if config.Has(cloudKeyKey) != config.Has(cloudSecretKey) {
		p.Fail(cloudSecretKey, errors.New("set this and "+cloudKeyKey+" together"))
		return cloudLogin{}
	}
	return cloudLogin{config.Has(cloudKeyKey), config.String(cloudKeyKey), config.String(cloudSecretKey)}
}

var registryKey = regexp.MustCompile(`^(schema\.registry|basic\.auth|bearer\.auth|proxy)\.`)

// lendRegistry adds the worker's registry keys to a connector's converters, if it asks for
// that. One with any such key of its own gets none, as that could send the login elsewhere.
func (c Compiler) lendRegistry(values map[string]string) {
	if !strings.EqualFold(strings.TrimSpace(values[cloudRegistryKey]), "true") {
		return
	}
	for _, converter := range []string{keyConverterKey, valueConverterKey} {
		plugin, _ := configparser.Lookup(c.Plugins.Converters, values[converter])
		declared := slices.DeleteFunc(slices.Clone(plugin.Keys), func(key connector.Key) bool { return !registryKey.MatchString(key.Name) })
		if slices.ContainsFunc(declared, func(key connector.Key) bool { return values[converter+"."+key.Name] != "" }) {
			continue
		}
		lender := converter
		if c.Config.values[lender+".schema.registry.url"] == "" {
			lender = valueConverterKey
		}
		for _, key := range declared {
			if value := c.Config.values[lender+"."+key.Name]; value != "" {
				values[converter+"."+key.Name] = value
			}
		}
	}
}
