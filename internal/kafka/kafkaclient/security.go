package kafkaclient

import (
	"errors"
	"slices"
	"strings"

	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/network/tlsconfig"
)

// ProtocolKey chooses TLS, SASL, both or neither.
const ProtocolKey = "security.protocol"

var securityKeys = slices.Concat([]connector.Key{{
	Name: ProtocolKey, Type: connector.String, Default: "PLAINTEXT", Choices: []string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"},
	Address: true, Doc: "How to talk to brokers.",
}}, saslKeys, oauthKeys, tlsconfig.Keys)

// security is how a client protects its connections and says who it is.
type security struct {
	config connector.Config
	login  login // nil without SASL
}

// parseSecurity finds the faults between the security keys. It does no I/O.
func parseSecurity(config connector.Config) (security, error) {
	s := security{config: config}
	var loginErr, tlsErr error
	if usesSASL(config.String(ProtocolKey)) {
		s.login, loginErr = parseLogin(config)
	}
	if s.usesTLS() {
		tlsErr = tlsconfig.Check(config)
	}
	return s, errors.Join(loginErr, tlsErr)
}

func usesSASL(protocol string) bool { return strings.HasPrefix(protocol, "SASL_") }

func (s security) usesTLS() bool { return strings.HasSuffix(s.config.String(ProtocolKey), "SSL") }

// apply reads the key stores each time, so a restarted task has the current certificates.
func (s security) apply(c *sarama.Config) (err error) {
	if s.usesTLS() {
		c.Net.TLS.Enable = true
		c.Net.TLS.Config, err = tlsconfig.New(s.config)
		if err != nil {
			return err
		}
	}
	if s.login != nil {
		c.Net.SASL.Enable = true
		s.login.apply(c)
	}
	return nil
}
