package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/network/tlsconfig"
)

// tlsVariables names the variable for each TLS key of a client of a worker.
var tlsVariables = map[string]string{
	"ssl.truststore.location": "VECSINK_TRUSTSTORE",
	"ssl.truststore.password": "VECSINK_TRUSTSTORE_PASSWORD",
	"ssl.keystore.location":   "VECSINK_KEYSTORE",
	"ssl.keystore.password":   "VECSINK_KEYSTORE_PASSWORD",
}

// newTransport returns an HTTP transport with the key store and trust store that the environment names.
func newTransport() (*http.Transport, error) {
	values := map[string]string{}
	for key, variable := range tlsVariables {
		values[key] = os.Getenv(variable)
	}
	config, err := tlsconfig.New(configparser.New(values).Section("", tlsconfig.Keys))
	if fault, ok := errors.AsType[*connector.Fault](err); ok {
		err = fmt.Errorf("%s: %s", tlsVariables[fault.Key], fault.Message)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = config
	return transport, err
}

// whyUnanswered explains a failed request. It tells a failed TLS handshake from a worker that is not there.
func whyUnanswered(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch op, _ := errors.AsType[*net.OpError](err); {
	case untrusted:
		return fmt.Errorf("the worker's certificate is not trusted; check VECSINK_TRUSTSTORE and the host in --url: %w", err)
	case op != nil && op.Op == "remote error":
		return fmt.Errorf("the worker refused the TLS handshake; check the client's certificate in VECSINK_KEYSTORE: %w", err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("the server has no TLS; check --url: %w", err)
	default:
		return fmt.Errorf("%w: %w", errNoWorker, err)
	}
}
