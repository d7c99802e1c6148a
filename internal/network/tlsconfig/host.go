package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"net"
)

// ForHost returns the settings for a connection to one host. Under a trust store of the user's own, a certificate
// that has no alternative names may name the host in its common name, as Java and libpq allow and Go does not.
func ForHost(base *tls.Config, host string) *tls.Config {
	config := base.Clone()
	config.ServerName = host
	if config.RootCAs == nil || config.InsecureSkipVerify || net.ParseIP(host) != nil {
		return config
	}
	verifySigner := verifyChain(config.RootCAs)
	config.InsecureSkipVerify = true // VerifyConnection takes its place
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if err := verifySigner(state); err != nil {
			return err
		}
		leaf := state.PeerCertificates[0]
		named := leaf
		if len(leaf.DNSNames)+len(leaf.IPAddresses)+len(leaf.URIs)+len(leaf.EmailAddresses) == 0 {
			named = &x509.Certificate{DNSNames: []string{leaf.Subject.CommonName}}
		}
		if err := named.VerifyHostname(host); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
	return config
}
