package kafkaclient

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/jaas"
)

// effective returns the value that a client would use for each of Keys.
func (s Settings) effective() connector.Config { return configparser.New(s).Section("", Keys) }

// UsesSASL reports whether a client with these settings logs in with SASL.
func (s Settings) UsesSASL() bool { return usesSASL(s.effective().String(ProtocolKey)) }

// SameBrokers reports whether both start from the same addresses, in any order.
func (s Settings) SameBrokers(other Settings) bool {
	brokers := func(s Settings) []string {
		list := s.effective().List(BootstrapKey)
		for i := range list {
			list[i] = withoutScheme(list[i])
		}
		return slices.Sorted(slices.Values(list))
	}
	return slices.Equal(brokers(s), brokers(other))
}

// Diversion returns a key whose value in other would send a login to another server than s
// does, or protect it differently. It returns "" if there is none.
func (s Settings) Diversion(other Settings) string {
	if !s.SameBrokers(other) {
		return BootstrapKey
	}
	before, after := s.effective(), other.effective()
	for _, key := range securityKeys {
		if key.Address && before.String(key.Name) != after.String(key.Name) {
			return key.Name
		}
	}
	return ""
}

func (s Settings) without(drop func(key string) bool) Settings {
	kept := maps.Clone(s)
	maps.DeleteFunc(kept, func(key, _ string) bool { return drop(key) })
	return kept
}

// WithoutSecurity returns the settings less all that are about TLS and SASL.
func (s Settings) WithoutSecurity() Settings {
	return s.without(func(name string) bool {
		return slices.ContainsFunc(securityKeys, func(key connector.Key) bool { return key.Name == name })
	})
}

// IsLoginKey reports whether the key holds SASL credentials.
func IsLoginKey(key string) bool {
	return key == JAASKey || key == clientIDKey || key == clientSecretKey
}

// WithoutLogin returns the settings less their SASL credentials.
func (s Settings) WithoutLogin() Settings { return s.without(IsLoginKey) }

// WithoutCertificate returns the settings less the client's key store.
func (s Settings) WithoutCertificate() Settings {
	return s.without(func(key string) bool { return strings.HasPrefix(key, "ssl.key") })
}

// WithPassword returns the settings with a login by password in place of their own. SCRAM
// stays where they use it, as it is then what the brokers offer; all else becomes PLAIN.
func (s Settings) WithPassword(user, password string) Settings {
	changed := s.without(func(key string) bool { return strings.HasPrefix(key, "sasl.") })
	changed[MechanismKey] = "PLAIN"
	if strings.HasPrefix(strings.ToUpper(s.effective().String(MechanismKey)), "SCRAM-") {
		changed[MechanismKey] = s[MechanismKey]
	}
	changed[JAASKey] = plainModule + " required username=" + jaas.Quote(user) + " password=" + jaas.Quote(password) + ";"
	return changed
}

// LoginSecret returns the password or client secret of the SASL login, or "".
func (s Settings) LoginSecret() string {
	entry, _ := jaas.Parse(s[JAASKey])
	return cmp.Or(strings.TrimSpace(s[clientSecretKey]), entry.Options["password"], entry.Options["clientSecret"])
}
