package kafkaclient

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/network/tlsconfig"
	"vecsink/internal/network/webclient"
)

// A tokenSource gets tokens for OAuth client credentials. All clients of one Options share it.
type tokenSource struct {
	url, id, secret, scope string
	timeout                time.Duration
	tls                    connector.Config
	extensions             map[string]string

	mu               sync.Mutex
	token            string
	renewAt, expires time.Time
}

// A tokenError is about the token endpoint, not a broker.
type tokenError struct{ cause error }

func (e *tokenError) Error() string { return "no token from " + tokenURLKey + ": " + e.cause.Error() }

func (e *tokenError) Unwrap() error { return e.cause }

func (s *tokenSource) apply(c *sarama.Config) {
	c.Net.SASL.Mechanism, c.Net.SASL.TokenProvider = sarama.SASLTypeOAuth, s
}

// Token is called for each new connection, and when a broker wants a login renewed.
// sarama renews after 85% of a session, so by then the token must count as old.
func (s *tokenSource) Token() (*sarama.AccessToken, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := time.Now(); !now.Before(s.renewAt) {
		token, life, err := s.fetch()
		if err == nil {
			s.token, s.renewAt, s.expires = token, now.Add(life/5*4), now.Add(life)
		} else if !time.Now().Before(s.expires) {
			return nil, &tokenError{err}
		}
	}
	return &sarama.AccessToken{Token: s.token, Extensions: s.extensions}, nil
}

func (s *tokenSource) fetch() (token string, life time.Duration, err error) {
	response, err := s.post()
	if err != nil {
		return "", 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", 0, webclient.TokenRefusal(response.StatusCode, "the URL, clientId, clientSecret and scope")
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err != nil {
		return "", 0, err
	}
	var grant struct {
		Token   string      `json:"access_token"`
		Seconds json.Number `json:"expires_in"` // some issuers send a string
	}
	if json.Unmarshal(body, &grant) != nil || grant.Token == "" {
		return "", 0, connector.Fatal.Mark(errors.New("the answer holds no access_token"))
	}
	seconds, _ := grant.Seconds.Float64()
	return grant.Token, lifetime(grant.Token, seconds), nil
}

func (s *tokenSource) post() (*http.Response, error) {
	trust, err := tlsconfig.New(s.tls)
	if err != nil {
		return nil, connector.Fatal.Mark(err)
	}
	form := url.Values{"grant_type": {"client_credentials"}}
	if s.scope != "" {
		form.Set("scope", s.scope)
	}
	request, err := http.NewRequest(http.MethodPost, s.url, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, connector.Fatal.Mark(err)
	}
	request.SetBasicAuth(s.id, s.secret)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Accept", "application/json")
	client := http.Client{
		Timeout:       s.timeout,
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return client.Do(request)
}

// lifetime prefers a JWT's own expiry, which is what brokers go by. A token of unknown life is used once.
func lifetime(token string, statedSeconds float64) time.Duration {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		var claims struct{ Exp float64 }
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		if json.Unmarshal(payload, &claims) == nil && claims.Exp > 0 {
			return time.Until(time.Unix(int64(claims.Exp), 0))
		}
	}
	return time.Duration(statedSeconds * float64(time.Second))
}
