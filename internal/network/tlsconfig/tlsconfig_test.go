package tlsconfig_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/stretchr/testify/require"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"vecsink/internal/config/configparser"
	"vecsink/internal/network/tlsconfig"
)

type party struct {
	key  *ecdsa.PrivateKey
	cert *x509.Certificate
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// issue makes a certificate for name, or an authority if issuer is nil.
func issue(name string, issuer *party) *party {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour),
		IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	if issuer == nil {
		issuer = &party{key, template}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, issuer.cert, key.Public(), issuer.key))
	return &party{key, must(x509.ParseCertificate(der))}
}

func pemText(label string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
}

func file(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "store")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func load(values map[string]string) (*tls.Config, error) {
	parser := configparser.New(values)
	config := parser.Section("", tlsconfig.Keys)
	if err := parser.Err(); err != nil {
		return nil, err
	}
	return tlsconfig.New(config)
}

var (
	authority = issue("authority", nil)
	server    = issue("broker.test", authority)
	client    = issue("client", authority)

	authorityPEM = pemText("CERTIFICATE", authority.cert.Raw)
	clientPEM    = pemText("CERTIFICATE", client.cert.Raw)
	clientKey    = must(x509.MarshalPKCS8PrivateKey(client.key))
	lockedKeyPEM = pemText("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(client.key, []byte("key-secret"), nil)))
)

// handshake returns the client's error and the name that the server saw, if any.
func handshake(t *testing.T, config *tls.Config, host string) (clientName string, err error) {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AddCert(authority.cert)
	listener := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{server.cert.Raw}, PrivateKey: server.key}},
		ClientAuth:   tls.VerifyClientCertIfGiven, ClientCAs: roots,
	}))
	defer listener.Close()
	seen := make(chan string, 1)
	go func() {
		defer close(seen)
		conn := must(listener.Accept()).(*tls.Conn)
		defer conn.Close()
		if conn.Handshake() == nil && len(conn.ConnectionState().PeerCertificates) > 0 {
			seen <- conn.ConnectionState().PeerCertificates[0].Subject.CommonName
		}
	}()
	config.ServerName = host
	conn := tls.Client(must(net.Dial("tcp", listener.Addr().String())), config)
	defer conn.Close()
	err = conn.Handshake()
	return <-seen, err
}

func jksFile(t *testing.T) string {
	t.Helper()
	store := keystore.New()
	require.NoError(t, store.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{
		Certificate: keystore.Certificate{Type: "X.509", Content: authority.cert.Raw},
	}))
	require.NoError(t, store.SetPrivateKeyEntry("me", keystore.PrivateKeyEntry{
		PrivateKey: clientKey, CertificateChain: []keystore.Certificate{{Type: "X.509", Content: client.cert.Raw}},
	}, []byte("key-secret")))
	var data bytes.Buffer
	require.NoError(t, store.Store(&data, []byte("store-secret")))
	return file(t, data.Bytes())
}

func TestEachStoreFormatGivesMutualTLS(t *testing.T) {
	jks := jksFile(t)
	authorities := []*x509.Certificate{authority.cert}
	p12 := file(t, must(pkcs12.Modern.Encode(client.key, client.cert, authorities, "store-secret")))
	for name, values := range map[string]map[string]string{
		"PEM files": {
			"ssl.truststore.location": file(t, []byte(authorityPEM)),
			"ssl.keystore.location":   file(t, []byte(authorityPEM+clientPEM+pemText("PRIVATE KEY", clientKey))),
		},
		"PEM on one line, with an encrypted key": {
			"ssl.truststore.certificates":    strings.ReplaceAll(authorityPEM, "\n", " "),
			"ssl.keystore.certificate.chain": strings.ReplaceAll(clientPEM, "\n", ""),
			"ssl.keystore.key":               lockedKeyPEM, "ssl.key.password": "key-secret",
		},
		"JKS, trusted without a password": {
			"ssl.truststore.location": jks,
			"ssl.keystore.location":   jks, "ssl.keystore.password": "store-secret", "ssl.key.password": "key-secret",
		},
		"PKCS12 that the config calls JKS": {
			"ssl.truststore.location": file(t, must(pkcs12.Modern.EncodeTrustStore(authorities, "store-secret"))),
			"ssl.truststore.password": "store-secret", "ssl.truststore.type": "JKS",
			"ssl.keystore.location": p12, "ssl.keystore.password": "store-secret",
		},
		"one PKCS12 file as both stores": {
			"ssl.truststore.location": p12, "ssl.truststore.password": "store-secret",
			"ssl.keystore.location": p12, "ssl.keystore.password": "store-secret",
		},
	} {
		t.Run(name, func(t *testing.T) {
			config, err := load(values)
			require.NoError(t, err)
			clientName, err := handshake(t, config, "broker.test")
			require.NoError(t, err)
			require.Equal(t, "client", clientName)
		})
	}
}

func TestTheServerIsAlwaysVerified(t *testing.T) {
	stranger := pemText("CERTIFICATE", issue("stranger", nil).cert.Raw)
	for _, c := range []struct{ trusted, algorithm, want string }{
		{authorityPEM, "HTTPS", "not other.test"},
		{authorityPEM, "", ""},
		{stranger, "", "unknown authority"},
		{"", "none", "unknown authority"},
	} {
		config := must(load(map[string]string{
			"ssl.truststore.certificates": c.trusted, "ssl.endpoint.identification.algorithm": c.algorithm,
		}))
		if _, err := handshake(t, config, "other.test"); c.want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, c.want)
		}
	}
}

func TestFaultsNameTheKeyAndNoSecret(t *testing.T) {
	jks := jksFile(t)
	for want, values := range map[string]map[string]string{
		"ssl.truststore.location: open":              {"ssl.truststore.location": filepath.Join(t.TempDir(), "absent")},
		"ssl.truststore.location: the JKS file":      {"ssl.truststore.location": jks, "ssl.truststore.password": "bad-secret"},
		"ssl.truststore.location: set either":        {"ssl.truststore.location": jks, "ssl.truststore.certificates": authorityPEM},
		"ssl.truststore.certificates: it is not PEM": {"ssl.truststore.certificates": "bad-secret"},
		"ssl.keystore.location: its private key":     {"ssl.keystore.location": jks, "ssl.keystore.password": "store-secret"},
		"ssl.keystore.key: set this and":             {"ssl.keystore.key": lockedKeyPEM},
		"ssl.keystore.key: its private key does not open": {
			"ssl.keystore.key": lockedKeyPEM, "ssl.keystore.certificate.chain": clientPEM, "ssl.key.password": "bad-secret",
		},
		"ssl.keystore.key: no certificate belongs": {
			"ssl.keystore.key": pemText("PRIVATE KEY", clientKey), "ssl.keystore.certificate.chain": authorityPEM,
		},
	} {
		_, err := load(values)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "-secret")
	}
}

// Each keytool store holds a key pair and a trusted certificate.
func TestStoresThatOtherToolsWrote(t *testing.T) {
	for name, password := range map[string]string{
		"keytool.jks": "store-secret", "keytool.pkcs12": "store-secret", "openssl-3des.pem": "key-secret",
	} {
		path := filepath.Join("testdata", name)
		config, err := load(map[string]string{
			"ssl.keystore.location": path, "ssl.keystore.password": password,
			"ssl.truststore.location": path, "ssl.truststore.password": password,
		})
		require.NoError(t, err, name)
		leaf := must(x509.ParseCertificate(config.Certificates[0].Certificate[0]))
		require.True(t, config.Certificates[0].PrivateKey.(*ecdsa.PrivateKey).PublicKey.Equal(leaf.PublicKey), name)
		_, err = leaf.Verify(x509.VerifyOptions{Roots: config.RootCAs})
		require.NoError(t, err, name)

		_, err = load(map[string]string{"ssl.keystore.location": path, "ssl.keystore.password": "wrong"})
		require.ErrorContains(t, err, "password", name)
	}
}
