package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"vecsink/connector"
	"vecsink/internal/limits"
)

// A client asks a list of URLs in turn, starting with the last one that answered.
// sr can do that too, but does not move on from a URL that answers 503.
type client struct {
	endpoints   []endpoint
	current     int
	credentials *credentials
}

type endpoint struct {
	url string // without its user and password, so errors may quote it
	api *sr.Client
}

// newClient reads the TLS stores from disk, so it is not called until the first schema is needed.
func newClient(all connector.Config) (*client, error) {
	config := clientConfig{all}
	tlsConfig, err := tlsPrefix.New(all)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		DialContext:       (&net.Dialer{Timeout: config.Duration(connectTimeoutKey)}).DialContext,
		TLSClientConfig:   tlsConfig,
		DisableKeepAlives: true, // requests are rare, and a converter is never closed
	}
	if config.Has(proxyHostKey) {
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: net.JoinHostPort(config.String(proxyHostKey), config.String(proxyPortKey))})
	}
	httpClient := &http.Client{Transport: transport, Timeout: config.Duration(readTimeoutKey)}
	c := &client{credentials: &credentials{config: config, client: httpClient}}
	for _, address := range all.List(urlKey) {
		u, _ := url.Parse(address) // checkURLs has passed it
		user := u.User
		u.User = nil
		api, err := sr.NewClient(sr.URLs(u.String()), sr.HTTPClient(httpClient), sr.UserAgent("vecsink"),
			sr.PreReq(func(req *http.Request) error { return c.credentials.sign(req, user) }))
		if err != nil {
			return nil, err
		}
		c.endpoints = append(c.endpoints, endpoint{u.String(), api})
	}
	return c, nil
}

// errNotFound means that the registry itself, and not a proxy, has said that it has no such schema.
var errNotFound = errors.New("the registry does not have it")

// ask returns nil, errNotFound, or a Transient or Fatal error. It is Fatal only if every URL's is.
func (c *client) ask(request func(*sr.Client) error) error {
	var failures error
	class := connector.Fatal
	for range c.endpoints {
		e := c.endpoints[c.current]
		err := request(e.api)
		if answer, ok := errors.AsType[*sr.ResponseError](err); ok && isRefusal(answer.StatusCode) && c.credentials.forget() {
			err = request(e.api) // the token may have been revoked before its time
		}
		err = explain(err)
		if err == nil || errors.Is(err, errNotFound) {
			return err
		}
		if connector.ClassOf(err, connector.Transient) != connector.Fatal {
			class = connector.Transient
		}
		err = fmt.Errorf("schema registry %s: %w", e.url, err)
		if failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures = err
		c.current = (c.current + 1) % len(c.endpoints)
	}
	return class.Mark(failures)
}

// explain marks the errors that waiting will not cure. It quotes no answer's body
// but the registry's own message, since a proxy's page may repeat the credentials.
func explain(err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return connector.Fatal.Mark(fmt.Errorf("%w; %sssl.truststore.location says whom to trust", err, tlsPrefix))
	}
	answer, ok := errors.AsType[*sr.ResponseError](err)
	if !ok {
		return err
	}
	err = fmt.Errorf("it answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
	switch code := answer.ErrorCode; {
	case isRefusal(answer.StatusCode):
		return connector.Fatal.Mark(fmt.Errorf("%w; check %s or the bearer.auth keys, and that they may read schemas", err, userInfoKey))
	case answer.StatusCode != http.StatusNotFound && code != 0:
		return fmt.Errorf("%w: %s", err, answer.Message)
	case answer.StatusCode != http.StatusNotFound:
		return err
	case code == sr.ErrSchemaNotFound.Code, code == sr.ErrSubjectNotFound.Code, code == sr.ErrVersionNotFound.Code:
		return errNotFound
	default:
		return fmt.Errorf("%w, but not as a registry does; check %s", err, urlKey)
	}
}

// A registeredSchema is a schema as the registry describes it. sr's types lack the encoding rules.
type registeredSchema struct {
	sr.Schema
	// Subject starts with the schema's context, unless that is the default one.
	Subject string `json:"subject"`
	Rules   struct {
		Domain   []sr.SchemaRule `json:"domainRules"`
		Encoding []sr.SchemaRule `json:"encodingRules"`
	} `json:"ruleSet"`
}

// schema looks for a number under the subject, if there is one. Numbers repeat between
// contexts, and the registry searches them all for the one in which the subject has it.
func (c *client) schema(ctx context.Context, id schemaID, subject string) (found registeredSchema, err error) {
	path := "/schemas/ids/" + id.String()
	if id.guid != "" {
		path = "/schemas/guids/" + id.guid
	}
	err = c.ask(func(api *sr.Client) error {
		found = registeredSchema{}
		err := api.Do(sr.WithParams(ctx, sr.Subject(subject)), http.MethodGet, path, nil, &found)
		return orEmpty(err, found.Schema)
	})
	if errors.Is(err, errNotFound) && subject != "" { // not every registry falls back by itself for subjects named after records
		return c.schema(ctx, id, "")
	}
	return found, err
}

// inContextOf returns a reference's subject, which is in its parent's context unless it names one.
func inContextOf(parent, subject string) string {
	const mark = ":."
	name, qualified := strings.CutPrefix(parent, mark)
	if !qualified || strings.HasPrefix(subject, mark) {
		return subject
	}
	name, _, _ = strings.Cut(name, ":")
	return mark + name + ":" + subject
}

// orEmpty returns an error for an answer without a schema. Otherwise a 200 from some
// other service would be taken for a schema that no record fits.
func orEmpty(err error, schema sr.Schema) error {
	if err == nil && schema.Schema == "" {
		return fmt.Errorf("its answer holds no schema; check %s", urlKey)
	}
	return err
}

// A referenceWalk gathers one schema's references.
type referenceWalk struct {
	seen  map[sr.SchemaReference]bool
	bytes int // of the texts so far
}

const maxReferences = 1000

var errTooManyReferences = fmt.Errorf("the schema refers to more than %d others; use a smaller one", maxReferences)

// references returns all that a schema refers to, directly or not, each after its own references.
func (c *client) references(ctx context.Context, parent string, direct []sr.SchemaReference, w *referenceWalk) ([]Reference, error) {
	if w.bytes > limits.MaxSchemaBytes {
		return nil, limits.ErrSchemaTooLarge
	}
	var all []Reference
	for _, ref := range direct {
		ref.Subject = inContextOf(parent, ref.Subject)
		if w.seen[ref] {
			continue
		}
		w.seen[ref] = true
		if len(w.seen) > maxReferences {
			return nil, errTooManyReferences
		}
		var found sr.SubjectSchema
		err := c.ask(func(api *sr.Client) (err error) {
			// Old records still need a version that was soft-deleted since.
			found, err = api.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), ref.Subject, ref.Version)
			return orEmpty(err, found.Schema)
		})
		if err != nil {
			return nil, fmt.Errorf("its reference to version %d of subject %q: %w", ref.Version, ref.Subject, err)
		}
		w.bytes += len(found.Schema.Schema)
		indirect, err := c.references(ctx, cmp.Or(found.Subject, ref.Subject), found.References, w)
		if err != nil {
			return nil, err
		}
		all = append(append(all, indirect...), Reference{Name: ref.Name, Text: found.Schema.Schema})
	}
	return all, nil
}
