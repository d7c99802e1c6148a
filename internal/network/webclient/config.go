package webclient

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"vecsink/connector"
)

// These read a key's value. Their faults never quote it, as it may hold a secret.

// ParseURL reads an http or https address. The fault shows example.
func ParseURL(key, text, example string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, connector.Faultf(key, "use an address such as %s", example)
	}
	return u, nil
}

// TrustKey declares a key for [ParseTrust].
func TrustKey(name string) connector.Key {
	return connector.Key{Name: name, Type: connector.String, Address: true, Doc: "PEM certificates to trust instead of the system's, for a private certificate authority."}
}

// ParseTrust reads PEM certificates. Without any, the system's are trusted.
func ParseTrust(key, pem string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if pem != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return config, connector.Faultf(key, "it holds no PEM certificate; give the certificate's text, not its path")
		}
	}
	return config, nil
}

// What both HTTP and gRPC take.
var (
	headerName  = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
	headerValue = regexp.MustCompile(`^[ -~]*$`)
)

// AddHeaders reads Name=value pairs into headers.
func AddHeaders(headers http.Header, key string, pairs []string) error {
	for i, pair := range pairs {
		name, value, paired := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		if !paired || !headerName.MatchString(name) || !headerValue.MatchString(value) {
			return connector.Faultf(key, "item %d is not of the form Name=value in printable ASCII", i+1)
		}
		headers.Set(name, strings.TrimSpace(value))
	}
	return nil
}

// CheckAPIKey refuses a secret that no header can carry.
func CheckAPIKey(key, secret string) error {
	if !headerValue.MatchString(secret) {
		return connector.Faultf(key, "an API key is one line of printable ASCII")
	}
	return nil
}
