package worker

import (
	"maps"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
)

// A client is the settings of one of a connector's Kafka clients.
type client struct {
	kind           clientKind
	settings       kafkaclient.Settings
	diversion      string // the key by which the connector decides where its login goes, if any
	usesCloudLogin bool
}

// settings returns the worker's keys for that kind of client. As in Java, the admin
// client inherits all the unprefixed ones. A consumer or producer inherits their
// security too, unless its own keys show that it was set up apart.
func (c *Config) settings(kind clientKind) kafkaclient.Settings {
	shared := kafkaclient.Settings(c.values).Only(kafkaclient.Keys)
	delete(shared, "client.id")
	_, ownProtocol := c.values[string(kind)+kafkaclient.ProtocolKey]
	if kind != adminKind && (ownProtocol || !shared.SameBrokers(shared.With(c.values, string(kind)))) {
		shared = shared.WithoutSecurity()
	}
	return shared.With(c.values, string(kind))
}

// client lays a connector's overrides over the worker's settings. The worker's
// credentials are left out once the connector has a say in where they would go.
func (c *Config) client(kind clientKind, config map[string]string, cloud cloudLogin) client {
	overrides := kafkaclient.Settings{}.With(config, kind.override())
	base := c.settings(kind)
	result := client{kind: kind, diversion: base.Diversion(base.With(overrides, ""))}
	ownBrokers := result.diversion == kafkaclient.BootstrapKey
	_, ownLogin := overrides[kafkaclient.JAASKey]
	if ownBrokers {
		base = base.WithoutSecurity().With(c.values, string(kind)).WithoutCertificate()
	}
	if result.diversion != "" || ownLogin {
		base = base.WithoutLogin()
	}
	if cloud.given && !ownLogin {
		if ownBrokers {
			base[kafkaclient.ProtocolKey], base[kafkaclient.MechanismKey] = "SASL_SSL", "PLAIN"
		}
		result.usesCloudLogin = base.With(overrides, "").UsesSASL()
		if result.usesCloudLogin {
			base = base.WithPassword(cloud.key, cloud.secret)
		}
	}
	result.settings = base.With(overrides, "")
	return result
}

// checkBorrowing refuses references that fetch the worker's own Kafka password, which
// config providers must often be able to read. It may serve only as a Kafka login that
// goes where the worker's does. fetched holds what each key's references gave.
func (c *Config) checkBorrowing(fetched map[string][]string, diverted bool) (faults []*connector.Fault) {
	own := []kafkaclient.Settings{c.values}
	for _, kind := range clientKinds {
		own = append(own, c.settings(kind))
	}
	holdsLogin := func(text string) bool {
		return slices.ContainsFunc(own, func(settings kafkaclient.Settings) bool {
			const distinctive = 8 // a shorter one may be part of other text by chance
			secret := settings.LoginSecret()
			return secret != "" && (strings.TrimSpace(text) == secret || len(secret) >= distinctive && strings.Contains(text, secret) ||
				kafkaclient.Settings{kafkaclient.JAASKey: text}.LoginSecret() == secret)
		})
	}
	for _, key := range slices.Sorted(maps.Keys(fetched)) {
		clientKey, _ := isOverride(key)
		staysHome := !diverted && (key == cloudSecretKey || kafkaclient.IsLoginKey(clientKey))
		if !staysHome && slices.ContainsFunc(fetched[key], holdsLogin) {
			faults = append(faults, &connector.Fault{Key: key, Message: "its reference leads to the worker's own Kafka credentials, which a connector may not send elsewhere"})
		}
	}
	return faults
}
