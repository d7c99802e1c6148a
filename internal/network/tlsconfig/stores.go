package tlsconfig

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// The content decides a store's format, because Java too reads a PKCS12 file that its config calls JKS.
func isJKS(data []byte) bool { return bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}) }

func isPEM(data []byte) bool { return bytes.Contains(data, []byte("-----BEGIN ")) }

func readTrustStore(data []byte, password string) ([]*x509.Certificate, error) {
	switch {
	case isJKS(data):
		return jksCertificates(data, password)
	case isPEM(data):
		return pemCertificates(data)
	}
	certificates, err := pkcs12.DecodeTrustStore(data, password)
	if err == nil {
		return certificates, nil
	}
	if _, first, rest, keyStoreErr := pkcs12.DecodeChain(data, password); keyStoreErr == nil {
		return append(rest, first), nil // one file often serves as both stores
	}
	return nil, fmt.Errorf("it is not PEM, JKS, or PKCS12 with this password: %w", err)
}

func readKeyStore(data []byte, storePassword, keyPassword string) (tls.Certificate, error) {
	keyPassword = cmp.Or(keyPassword, storePassword)
	switch {
	case isJKS(data):
		return jksIdentity(data, storePassword, keyPassword)
	case isPEM(data):
		return pemIdentity(data, keyPassword)
	}
	key, first, rest, err := pkcs12.DecodeChain(data, cmp.Or(storePassword, keyPassword))
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("it is not PEM, JKS, or PKCS12 with this password: %w", err)
	}
	return newIdentity(key, append(rest, first))
}

// newIdentity picks the key's certificate and its issuers, in order, from those that a store holds.
func newIdentity(key any, certificates []*x509.Certificate) (tls.Certificate, error) {
	signer, ok := key.(crypto.Signer)
	if !ok {
		return tls.Certificate{}, errors.New("its private key cannot sign; use an RSA, ECDSA or Ed25519 key")
	}
	identity := tls.Certificate{PrivateKey: key}
	next := slices.IndexFunc(certificates, func(c *x509.Certificate) bool {
		public, ok := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && public.Equal(signer.Public())
	})
	if next < 0 {
		return tls.Certificate{}, errors.New("no certificate belongs to its private key")
	}
	for next >= 0 {
		last := certificates[next]
		identity.Certificate = append(identity.Certificate, last.Raw)
		certificates = slices.DeleteFunc(certificates, last.Equal)
		next = slices.IndexFunc(certificates, func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, last.RawIssuer) })
	}
	return identity, nil
}

func loadJKS(data []byte, password string) (keystore.KeyStore, error) {
	store := keystore.New(keystore.WithOrderedAliases())
	err := store.Load(bytes.NewReader(data), []byte(password))
	// The password only proves the file whole, after the entries are read. Java skips that without one.
	if err != nil && (password != "" || len(store.Aliases()) == 0) {
		return store, fmt.Errorf("the JKS file is damaged or its password is wrong: %w", err)
	}
	return store, nil
}

func parseJKSChain(chain []keystore.Certificate) ([]*x509.Certificate, error) {
	var der []byte
	for _, c := range chain {
		der = append(der, c.Content...)
	}
	return x509.ParseCertificates(der)
}

func jksCertificates(data []byte, password string) ([]*x509.Certificate, error) {
	store, err := loadJKS(data, password)
	if err != nil {
		return nil, err
	}
	var trusted []keystore.Certificate
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			trusted = append(trusted, entry.Certificate)
		} else if chain, err := store.GetPrivateKeyEntryCertificateChain(alias); err == nil && len(chain) > 0 {
			trusted = append(trusted, chain[0])
		}
	}
	return parseJKSChain(trusted)
}

func jksIdentity(data []byte, storePassword, keyPassword string) (tls.Certificate, error) {
	store, err := loadJKS(data, storePassword)
	if err != nil {
		return tls.Certificate{}, err
	}
	aliases := store.Aliases()
	at := slices.IndexFunc(aliases, store.IsPrivateKeyEntry)
	if at < 0 {
		return tls.Certificate{}, errNoKey
	}
	entry, err := store.GetPrivateKeyEntry(aliases[at], []byte(keyPassword))
	if err != nil {
		return tls.Certificate{}, errKeyPassword
	}
	key, err := x509.ParsePKCS8PrivateKey(entry.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	chain, err := parseJKSChain(entry.CertificateChain)
	if err != nil {
		return tls.Certificate{}, err
	}
	return newIdentity(key, chain)
}

var (
	errNoKey       = errors.New("it holds no private key")
	errKeyPassword = errors.New("its private key does not open with the password given for it")
)

// pemBlock takes any white space between the lines, unlike encoding/pem: in a
// properties file a block is joined into one line.
var pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END `)

func decodeBlock(body []byte) ([]byte, error) {
	der, err := base64.StdEncoding.AppendDecode(nil, bytes.Join(bytes.Fields(body), nil))
	if err != nil {
		return nil, errors.New("a PEM block is not plain base64; an encrypted key must be in PKCS#8 form")
	}
	return der, nil
}

func pemCertificates(data []byte) ([]*x509.Certificate, error) {
	var all []byte
	for _, block := range pemBlock.FindAllSubmatch(data, -1) {
		if string(block[1]) != "CERTIFICATE" {
			continue
		}
		der, err := decodeBlock(block[2])
		if err != nil {
			return nil, err
		}
		all = append(all, der...)
	}
	return x509.ParseCertificates(all)
}

func pemIdentity(data []byte, password string) (tls.Certificate, error) {
	chain, err := pemCertificates(data)
	if err != nil {
		return tls.Certificate{}, err
	}
	for _, block := range pemBlock.FindAllSubmatch(data, -1) {
		if label := string(block[1]); strings.HasSuffix(label, "PRIVATE KEY") {
			key, err := pemKey(label, block[2], password)
			if err != nil {
				return tls.Certificate{}, err
			}
			return newIdentity(key, chain)
		}
	}
	return tls.Certificate{}, errNoKey
}

func pemKey(label string, body []byte, password string) (any, error) {
	der, err := decodeBlock(body)
	if err != nil {
		return nil, err
	}
	switch label {
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(der)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(der)
	case "ENCRYPTED PRIVATE KEY":
		key, err := decryptKey(der, password)
		if err != nil {
			return nil, fmt.Errorf("%w, or is encrypted with neither PBES2 nor PBE-SHA1-3DES", errKeyPassword)
		}
		return key, nil
	default:
		return x509.ParsePKCS8PrivateKey(der)
	}
}
