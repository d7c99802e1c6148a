package kafkaclient

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"syscall"

	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/limits"
)

// explainRefusal says which keys to check if err came from TLS or SASL, and marks it
// fatal if no retry can help. sarama reports most of these as having run out of brokers.
func explainRefusal(err error) error {
	fatal := func(cause error, advice string) error {
		return connector.Fatal.Mark(fmt.Errorf("%s: %w", advice, cause))
	}
	if cause, ok := errors.AsType[*tokenError](err); ok {
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](cause); untrusted {
			return fatal(cause, "the issuer's certificate is not trusted; check the ssl.truststore.* options in "+JAASKey)
		}
		return cause
	}
	if cause, ok := errors.AsType[x509.HostnameError](err); ok {
		return fatal(cause, "the broker's certificate does not name its host; connect by a name that it has, or have it issued with this one as a subject alternative name")
	}
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fatal(cause, "the broker's certificate is not trusted; check ssl.truststore.*")
	}
	if cause, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fatal(cause, "the listener does not speak TLS; check "+ProtocolKey)
	}
	if alert, ok := errors.AsType[*net.OpError](err); ok && isRefusingAlert(alert) {
		return fatal(alert, "the TLS handshake was refused; check the client's certificate in ssl.keystore.*")
	}
	switch {
	case errors.Is(err, sarama.ErrDecompressedBatchTooLarge), isOversizedFetch(err):
		return fatal(err, fmt.Sprintf("a batch of records is past the limit of %d MiB, or %d MiB decompressed, so not even its records can be told apart; "+
			"to pass it, stop the connector and move its offset", sarama.MaxResponseSize>>20, limits.MaxBatchBytes>>20))
	case errors.Is(err, sarama.ErrSASLAuthenticationFailed):
		return fatal(err, "the login was refused; check "+JAASKey+", or kafka.api.key if the connector has one")
	case errors.Is(err, sarama.ErrUnsupportedSASLMechanism):
		return fatal(err, "the listener does not offer this "+MechanismKey)
	case errors.Is(err, sarama.ErrIllegalSASLState):
		return fatal(err, "the listener expects no SASL login; check "+ProtocolKey)
	case errors.Is(err, sarama.ErrOutOfBrokers) && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)):
		// A broker that is shutting down does the same.
		return fmt.Errorf("%w (if the broker is up, check %s and the login)", err, ProtocolKey)
	default:
		return err
	}
}

// isOversizedFetch goes by the text, which alone tells it from other undecodable answers.
func isOversizedFetch(err error) bool {
	_, fetching := errors.AsType[*sarama.ConsumerError](err)
	cause, _ := errors.AsType[sarama.PacketDecodingError](err)
	return fetching && strings.Contains(cause.Info, "too large")
}

// isRefusingAlert goes by the text, as crypto/tls hides the type of the alerts that it receives.
func isRefusingAlert(err *net.OpError) bool {
	return err.Op == "remote error" && refusingAlert.MatchString(err.Err.Error())
}

var refusingAlert = regexp.MustCompile(`certificate|handshake failure|protocol version|insufficient security|access denied`)
