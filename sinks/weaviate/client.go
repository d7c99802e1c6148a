package weaviate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"golang.org/x/oauth2"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
)

// A client calls Weaviate's REST API.
type client struct {
	settings
	http   *webclient.Client
	tokens oauth2.TokenSource // nil without OIDC
	// version is the server's, as of Open.
	version version
	// interruptions counts the calls that found the server gone, and the writes that failed.
	interruptions atomic.Int64
}

var (
	// errNotFound is Weaviate's own 404, which has no body. A proxy's 404 must not be mistaken for it.
	errNotFound = errors.New("Weaviate answered 404 Not Found")
	errTooLarge = errors.New("the request is larger than Weaviate takes")
)

func newClient(s settings) *client {
	return &client{settings: s, http: webclient.New("Weaviate", trustKey, s.tls).Behind(&s.host.Fence)}
}

// credentials returns the headers that every call to Weaviate carries.
func (c *client) credentials() (http.Header, error) {
	headers := c.headers.Clone()
	if c.tokens != nil {
		token, err := c.tokens.Token()
		if err != nil {
			return nil, fmt.Errorf("getting an OIDC token: %w", webclient.TokenError(err, oidcSecretKey+" and "+oidcScopesKey))
		}
		headers.Set("Authorization", "Bearer "+token.AccessToken)
	}
	return headers, nil
}

// endpoint returns the address of a path under /v1.
func (c *client) endpoint(query url.Values, path ...string) string {
	u := c.url.JoinPath("v1").JoinPath(path...)
	u.RawQuery = query.Encode()
	return u.String()
}

// call sends body, which is nil, JSON bytes or a value to marshal, and decodes the answer into reply.
func (c *client) call(ctx context.Context, method, address string, body, reply any) error {
	headers, err := c.credentials()
	if err != nil {
		return err
	}
	return c.exchange(ctx, method, address, headers, body, reply)
}

func (c *client) exchange(ctx context.Context, method, address string, headers http.Header, body, reply any) error {
	payload, encoded := body.([]byte)
	if !encoded && body != nil {
		var err error
		payload, err = json.Marshal(body)
		if err != nil {
			return connector.Fatal.Mark(err)
		}
	}
	answer, err := c.http.Call(ctx, method, address, headers, payload)
	if isOutage(answer, err) {
		c.interruptions.Add(1)
	}
	switch {
	case err != nil:
		return err
	case answer.StatusCode != http.StatusOK && answer.StatusCode != http.StatusNoContent:
		return statusError(answer)
	case reply != nil:
		if err := json.Unmarshal(answer.Body, reply); err != nil {
			return fmt.Errorf("the answer from %s is not Weaviate's: %w", answer.Request.URL.Redacted(), err)
		}
	}
	return nil
}

// isOutage reports whether a call got no answer, or only a gateway's error.
func isOutage(answer webclient.Answer, err error) bool {
	if err != nil {
		return !errors.Is(err, context.Canceled)
	}
	return answer.StatusCode >= http.StatusBadGateway
}

// errorList is how Weaviate's REST API reports errors.
type errorList struct {
	Error []struct{ Message string }
}

func (l errorList) String() string {
	messages := make([]string, len(l.Error))
	for i, e := range l.Error {
		messages[i] = e.Message
	}
	return strings.Join(messages, "; ")
}

// An invalidRequest is a 422. Weaviate also answers so for some failures of its own.
type invalidRequest struct{ error }

func statusError(answer webclient.Answer) error {
	var body struct {
		errorList
		ErrorCode, Message string
	}
	_ = json.Unmarshal(answer.Body, &body) // any other body is quoted as it is
	err := answer.Refusal(cmp.Or(body.String(), body.Message))
	switch code := answer.StatusCode; {
	case body.ErrorCode == usageLimitCode:
		return usageLimitError(err)
	case body.ErrorCode == notAllowedCode:
		return connector.Fatal.Mark(fmt.Errorf("%w; create the collection yourself, with settings that this server allows", err))
	case code == http.StatusNotFound && len(answer.Body) == 0:
		return errNotFound
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return deniedError(err)
	case code == http.StatusRequestEntityTooLarge:
		return errTooLarge
	case code == http.StatusUnprocessableEntity:
		return invalidRequest{err}
	case code >= 300 && code < 400:
		return connector.Fatal.Mark(fmt.Errorf("%w; set %s to the address that it redirects to", err, urlKey))
	default:
		return err
	}
}

// The codes with which Weaviate marks the refusals that its operator has configured.
const (
	usageLimitCode = "USAGE_LIMIT_EXCEEDED"
	notAllowedCode = "CONFIG_NOT_ALLOWED"
)

// usageLimitError is fatal: a usage limit comes with a rate limit's status, but waiting does not lift it.
func usageLimitError(err error) error {
	return connector.Fatal.Mark(fmt.Errorf("%w; raise the server's limit or make room, then restart the task", err))
}

func deniedError(err error) error {
	return connector.Fatal.Mark(fmt.Errorf("%w; check %s, its secret, and what that user may do", err, authKey))
}
