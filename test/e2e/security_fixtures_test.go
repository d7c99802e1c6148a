package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A certified is a key with its certificate.
type certified struct {
	tls.Certificate
	certPEM, keyPEM string
}

// certify makes a certificate for 127.0.0.1 and the hosts, or an authority if issuer is nil.
func certify(t *testing.T, name string, issuer *certified, hosts ...string) *certified {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: hosts, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	parent, signer := template, any(key)
	if issuer != nil {
		parent, signer = issuer.Leaf, issuer.PrivateKey
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	c := &certified{
		certPEM: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
		keyPEM:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
	}
	c.Certificate, err = tls.X509KeyPair([]byte(c.certPEM), []byte(c.keyPEM))
	require.NoError(t, err)
	return c
}

func (c *certified) pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(c.Leaf)
	return pool
}

func (c *certified) asTrustStore() keys { return keys{"ssl.truststore.certificates": c.certPEM} }

func (c *certified) asKeyStore() keys {
	return keys{"ssl.keystore.key": c.keyPEM, "ssl.keystore.certificate.chain": c.certPEM}
}

func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func underPrefix(prefix string, settings keys) keys {
	all := keys{}
	for key, value := range settings {
		all[prefix+key] = value
	}
	return all
}

func passwordLogin(mechanism, user, password string) keys {
	module := "scram.ScramLoginModule"
	if mechanism == "PLAIN" {
		module = "plain.PlainLoginModule"
	}
	return keys{
		"sasl.mechanism":   mechanism,
		"sasl.jaas.config": fmt.Sprintf("org.apache.kafka.common.security.%s required username=%q password=%q;", module, user, password),
	}
}

// refusedStart returns the output of a worker that must give up by itself.
func refusedStart(t *testing.T, settings ...keys) string {
	t.Helper()
	p := run(t, workerCommand(t, merged(settings...)))
	require.Error(t, p.exit())
	return p.log()
}
