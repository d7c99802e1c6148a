// Package webclient is how plugins call HTTP services: with TLS verified, no redirects,
// bounded answers, and errors that have a class.
package webclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"vecsink/connector"
)

// A Client calls one service.
type Client struct {
	*http.Client
	// Service names it in errors, and TrustKey is the key for its certificate authority.
	Service, TrustKey string
}

const (
	// DefaultTimeout bounds the calls whose context has no deadline.
	DefaultTimeout = 30 * time.Second
	maxAnswerBytes = 512 << 20
)

// New returns a client. config may be nil, for the system's certificate authorities.
func New(service, trustKey string, config *tls.Config) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = config.Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, 1024
	return &Client{Service: service, TrustKey: trustKey, Client: &http.Client{
		Transport: transport,
		// A redirect would turn a write into a read, and take secret headers elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// An Answer is a response that has been read whole.
type Answer struct {
	*http.Response
	Body []byte
}

// Call returns the answer, whatever its status. The body is JSON unless headers say otherwise.
func (c *Client) Call(ctx context.Context, method, address string, headers http.Header, body []byte) (Answer, error) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, DefaultTimeout)
		defer cancel()
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return Answer{}, connector.Fatal.Mark(err)
	}
	request.Header.Set("Content-Type", "application/json")
	for name, values := range headers {
		request.Header[name] = values
	}
	response, err := c.Do(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return Answer{}, Untrusted(err, c.TrustKey)
	}
	if err != nil {
		return Answer{}, fmt.Errorf("no answer from %s: %w", c.Service, err)
	}
	defer response.Body.Close()
	var read bytes.Buffer
	read.Grow(int(min(max(response.ContentLength, 0), 1<<24)) + bytes.MinRead)
	_, err = read.ReadFrom(io.LimitReader(response.Body, maxAnswerBytes+1))
	if err == nil && read.Len() > maxAnswerBytes {
		err = fmt.Errorf("it is larger than the limit of %d bytes", maxAnswerBytes)
	}
	if err != nil {
		return Answer{}, fmt.Errorf("no whole answer from %s: %w", c.Service, err)
	}
	return Answer{response, read.Bytes()}, nil
}

// Untrusted returns the fatal error for a certificate that was not verified.
func Untrusted(err error, trustKey string) error {
	if _, misnamed := errors.AsType[x509.HostnameError](err); misnamed {
		return connector.Fatal.Mark(fmt.Errorf("%w; connect by a name that the certificate has, or have it issued with this one as a subject alternative name", err))
	}
	return connector.Fatal.Mark(fmt.Errorf("%w; for a private certificate authority, set %s", err, trustKey))
}

// Refusal describes an answer that is no success, with the wait that it asks for, and no
// class. An empty detail stands for the start of the body.
func (a Answer) Refusal(detail string) error {
	if detail == "" {
		const longest = 300
		detail = strings.ToValidUTF8(string(bytes.TrimSpace(a.Body[:min(len(a.Body), longest)])), "")
	}
	address := *a.Request.URL
	address.RawQuery = "" // which may hold a key
	err := fmt.Errorf("%s %s answered %s: %s", a.Request.Method, address.Redacted(), a.Status, detail)
	if a.StatusCode <= http.StatusInternalServerError && a.StatusCode != http.StatusRequestTimeout { // the others may be a proxy's, which has passed the request on
		err = connector.Finished(err)
	}
	return connector.After(a.retryAfter(), err)
}

func (a Answer) retryAfter() time.Duration {
	if ms, err := strconv.ParseFloat(a.Header.Get("Retry-After-Ms"), 64); err == nil {
		return time.Duration(ms * float64(time.Millisecond))
	}
	if seconds, err := strconv.ParseFloat(a.Header.Get("Retry-After"), 64); err == nil {
		return time.Duration(seconds * float64(time.Second))
	}
	if at, err := http.ParseTime(a.Header.Get("Retry-After")); err == nil {
		return time.Until(at)
	}
	return 0
}
