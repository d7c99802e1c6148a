package rest

import (
	"crypto/tls"
	"errors"
	"slices"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/network/tlsconfig"
)

const (
	httpsPrefix      tlsconfig.Prefix = "listeners.https."
	adminHTTPSPrefix tlsconfig.Prefix = "admin.listeners.https."

	certificateRequired  = "required"
	certificateRequested = "requested"
)

func clientAuthKey(prefix tlsconfig.Prefix) connector.Key {
	return connector.Key{
		Name: string(prefix) + "ssl.client.auth", Type: connector.String, Choices: []string{"none", certificateRequested, certificateRequired},
		Doc: "Whether HTTPS clients show a certificate that the trust store vouches for. `required` counts as authentication.",
	}
}

func httpsKeys(prefix tlsconfig.Prefix) []connector.Key {
	keys := append(prefix.Keys(), clientAuthKey(prefix))
	for i, key := range tlsconfig.Keys {
		switch key.Name {
		case "ssl.truststore.location":
			keys[i].Doc = "A file of the authorities that sign clients' certificates."
		case "ssl.endpoint.identification.algorithm":
			keys[i].Doc = "Has no effect: workers never call each other."
		}
	}
	return keys
}

// A store is a key store or trust store, given by the config keys under one prefix.
type store struct {
	prefix tlsconfig.Prefix
	config connector.Config
}

// https is a listener's TLS settings.
type https struct {
	identity, trust *store // nil if unset
	clientAuth      string
}

// parseHTTPS takes the key store, the trust store and ssl.client.auth each from the first prefix that has it.
func parseHTTPS(p *configparser.Parser, prefixes ...tlsconfig.Prefix) *https {
	h := &https{}
	for _, prefix := range slices.Backward(prefixes) {
		config := p.Section("", httpsKeys(prefix))
		if prefix.HasKeyStore(config) {
			h.identity = &store{prefix, config}
		}
		if prefix.HasTrustStore(config) {
			h.trust = &store{prefix, config}
		}
		if key := clientAuthKey(prefix).Name; config.Has(key) {
			h.clientAuth = config.String(key)
		}
	}
	return h
}

func (h *https) verifiesClients() bool {
	return h.clientAuth == certificateRequired || h.clientAuth == certificateRequested
}

func (h *https) check() error {
	if h.identity == nil {
		return errors.New("HTTPS needs a key store: set " + string(httpsPrefix) + "ssl.keystore.location")
	}
	err := h.identity.prefix.Check(h.identity.config)
	if !h.verifiesClients() {
		return err
	}
	if h.trust == nil { // the system's authorities would vouch for anyone with a domain
		return errors.New("ssl.client.auth needs a trust store: set " + string(httpsPrefix) + "ssl.truststore.location")
	}
	return errors.Join(err, h.trust.prefix.Check(h.trust.config))
}

// load reads the key store and the trust store.
func (h *https) load() (*tls.Config, error) {
	identity, err := h.identity.prefix.Identity(h.identity.config)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{identity}}
	if h.verifiesClients() {
		config.ClientAuth = tls.VerifyClientCertIfGiven
		if h.clientAuth == certificateRequired {
			config.ClientAuth = tls.RequireAndVerifyClientCert
		}
		config.ClientCAs, err = h.trust.prefix.Authorities(h.trust.config)
	}
	return config, err
}
