// Package tlsconfig turns Kafka's ssl.* keys into a client's TLS settings.
package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/files/smallfile"
)

const (
	trustLocationKey = "ssl.truststore.location"
	trustPasswordKey = "ssl.truststore.password"
	trustInlineKey   = "ssl.truststore.certificates"
	storeLocationKey = "ssl.keystore.location"
	storePasswordKey = "ssl.keystore.password"
	inlineKeyKey     = "ssl.keystore.key"
	inlineChainKey   = "ssl.keystore.certificate.chain"
	keyPasswordKey   = "ssl.key.password"
	hostCheckKey     = "ssl.endpoint.identification.algorithm"
)

var storeTypes = []string{"JKS", "PKCS12", "PEM"}

// Keys declares the settings that [Check] and [New] read.
var Keys = []connector.Key{
	{Name: trustLocationKey, Type: connector.String, Address: true, Doc: "A file of the certificate authorities to trust, in place of the system's."},
	{Name: trustPasswordKey, Type: connector.Password, Doc: "The trust store's password."},
	{Name: "ssl.truststore.type", Type: connector.String, Choices: storeTypes, Doc: "Has no effect: the file's content tells its format."},
	{Name: trustInlineKey, Type: connector.Password, Address: true, Doc: "The certificate authorities to trust, as PEM text."},
	{Name: storeLocationKey, Type: connector.String, Doc: "A file with the private key and certificate chain to present."},
	{Name: storePasswordKey, Type: connector.Password, Doc: "The key store's password."},
	{Name: "ssl.keystore.type", Type: connector.String, Choices: storeTypes, Doc: "Has no effect: the file's content tells its format."},
	{Name: inlineKeyKey, Type: connector.Password, Doc: "The private key, as PEM text."},
	{Name: inlineChainKey, Type: connector.Password, Doc: "Its certificate chain, as PEM text."},
	{Name: keyPasswordKey, Type: connector.Password, Doc: "The private key's password, if it has its own."},
	{
		Name: hostCheckKey, Type: connector.String, Default: "https", Address: true, Check: checkAlgorithm,
		Doc: "`https` checks that the server's certificate names its host. Empty or `none` checks only who signed it.",
	},
}

func checkAlgorithm(value string) error {
	if !strings.EqualFold(value, "https") && !strings.EqualFold(value, "none") {
		return errors.New("use https, none or an empty value")
	}
	return nil
}

// Check returns the faults between keys. It reads no file, so a plugin's New may call it.
func Check(config connector.Config) error { return Prefix("").Check(config) }

// New reads the stores that config names. Its errors are [connector.Fault]s and quote no secret.
func New(config connector.Config) (*tls.Config, error) { return Prefix("").New(config) }

// A Prefix stands before each key's name, for a section that holds other keys too.
type Prefix string

// Keys returns [Keys] under the prefix.
func (p Prefix) Keys() []connector.Key {
	keys := slices.Clone(Keys)
	for i := range keys {
		keys[i].Name = string(p) + keys[i].Name
	}
	return keys
}

// Check is [Check] under the prefix.
func (p Prefix) Check(config connector.Config) error {
	s := settings{string(p), config}
	var faults []error
	for _, pair := range [][2]string{{trustLocationKey, trustInlineKey}, {storeLocationKey, inlineKeyKey}} {
		if s.has(pair[0]) && s.has(pair[1]) {
			faults = append(faults, s.fault(pair[0], "set either this or %s, not both", s.prefix+pair[1]))
		}
	}
	if s.has(inlineKeyKey) != s.has(inlineChainKey) {
		faults = append(faults, s.fault(inlineKeyKey, "set this and %s together", s.prefix+inlineChainKey))
	}
	return errors.Join(faults...)
}

// New is [New] under the prefix.
func (p Prefix) New(config connector.Config) (*tls.Config, error) {
	if err := p.Check(config); err != nil {
		return nil, err
	}
	s := settings{string(p), config}
	result := &tls.Config{MinVersion: tls.VersionTLS12}
	var err error
	if p.HasTrustStore(config) {
		result.RootCAs, err = s.authorities()
		if err != nil {
			return nil, err
		}
	}
	if p.HasKeyStore(config) {
		identity, err := s.identity()
		if err != nil {
			return nil, err
		}
		result.Certificates = []tls.Certificate{identity}
	}
	if !strings.EqualFold(s.get(hostCheckKey), "https") {
		result.InsecureSkipVerify = true //nolint:gosec // verifyChain takes its place
		result.VerifyConnection = verifyChain(result.RootCAs)
	}
	return result, nil
}

// HasTrustStore reports whether config names certificate authorities under the prefix.
func (p Prefix) HasTrustStore(config connector.Config) bool {
	s := settings{string(p), config}
	return s.has(trustLocationKey) || s.has(trustInlineKey)
}

// HasKeyStore reports whether config names a private key under the prefix.
func (p Prefix) HasKeyStore(config connector.Config) bool {
	s := settings{string(p), config}
	return s.has(storeLocationKey) || s.has(inlineKeyKey)
}

// Authorities reads the trust store alone, as a server does to verify its clients.
func (p Prefix) Authorities(config connector.Config) (*x509.CertPool, error) {
	return settings{string(p), config}.authorities()
}

// Identity reads the key store alone.
func (p Prefix) Identity(config connector.Config) (tls.Certificate, error) {
	return settings{string(p), config}.identity()
}

// verifyChain does all of the usual verification except for the host name.
func verifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		chain := state.PeerCertificates // never empty on a client
		if _, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: pool(chain[1:])}); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
		}
		return nil
	}
}

func pool(certificates []*x509.Certificate) *x509.CertPool {
	p := x509.NewCertPool()
	for _, c := range certificates {
		p.AddCert(c)
	}
	return p
}

type settings struct {
	prefix string
	config connector.Config
}

func (s settings) get(key string) string { return s.config.String(s.prefix + key) }

func (s settings) has(key string) bool { return s.get(key) != "" }

func (s settings) fault(key, format string, args ...any) error {
	return connector.Faultf(s.prefix+key, format, args...)
}

// source returns the file that locationKey names or else the inline text, and the key to blame for it.
func (s settings) source(locationKey, inlineKey, inline string) (data []byte, key string, err error) {
	if !s.has(locationKey) {
		return []byte(inline), inlineKey, nil
	}
	data, err = smallfile.Read(os.OpenFile, s.get(locationKey))
	if err != nil {
		err = s.fault(locationKey, "%v", err)
	}
	return data, locationKey, err
}

func (s settings) authorities() (*x509.CertPool, error) {
	data, key, err := s.source(trustLocationKey, trustInlineKey, s.get(trustInlineKey))
	if err != nil {
		return nil, err
	}
	certificates, err := readTrustStore(data, s.get(trustPasswordKey))
	if err != nil {
		return nil, s.fault(key, "%v", err)
	}
	if len(certificates) == 0 {
		return nil, s.fault(key, "it holds no certificate")
	}
	return pool(certificates), nil
}

func (s settings) identity() (tls.Certificate, error) {
	data, key, err := s.source(storeLocationKey, inlineKeyKey, s.get(inlineKeyKey)+"\n"+s.get(inlineChainKey))
	if err != nil {
		return tls.Certificate{}, err
	}
	identity, err := readKeyStore(data, s.get(storePasswordKey), s.get(keyPasswordKey))
	if err != nil {
		return tls.Certificate{}, s.fault(key, "%v", err)
	}
	return identity, nil
}
