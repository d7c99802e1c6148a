package elasticsearch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
	"vecsink/internal/schema"
)

type sink struct {
	settings
	client       *webclient.Client // nil until Open
	isOpenSearch bool              // the server, whatever the class
	server       serverVersion
	node         atomic.Int64 // counts the times that an address did not answer

	schemas       *schema.Manager[*index, placement]
	defaultVector schema.DefaultVectorField
}

func (f flavor) newSink(config connector.Config) (connector.Sink, error) {
	settings, err := f.readSettings(config)
	if err != nil {
		return nil, err
	}
	s := &sink{settings: settings, isOpenSearch: f.openSearch, defaultVector: schema.DefaultVectorField{Name: settings.vectorField}}
	s.schemas = schema.NewManager(s, "index", s.policy, config.Host)
	return s, nil
}

func (s *sink) CheckCollection(name string) error {
	_, err := s.indexName(name)
	return err
}

func (s *sink) CheckTenants() error {
	return errors.New("an index has no tenants; keep the tenant as a field, or give each an index with collection.mapping")
}

func (s *sink) Open(ctx context.Context) error {
	if s.client == nil {
		security, err := s.tls.New(s.config)
		if err != nil {
			return connector.Fatal.Mark(err)
		}
		s.client = webclient.New("the search server", string(s.tls)+"ssl.truststore.certificates", security).Behind(&s.config.Host.Fence)
	}
	var about struct {
		Tagline string
		Version struct{ Number, Distribution string }
	}
	err := s.call(ctx, http.MethodGet, "/", nil, &about)
	switch refused := refusalOf(err); {
	case refused.status == http.StatusForbidden, refused.status == http.StatusMethodNotAllowed: // then the class tells the server
	case err != nil:
		return fmt.Errorf("connecting to %s: %w", urlKey, err)
	case about.Version.Number == "":
		return connector.Fatal.Mark(fmt.Errorf("what answers at %s is neither Elasticsearch nor OpenSearch", urlKey))
	default:
		s.isOpenSearch = about.Version.Distribution == "opensearch" || strings.Contains(about.Tagline, "OpenSearch")
		s.server = newServerVersion(s.isOpenSearch, about.Version.Number)
	}
	return s.server.check(writing)
}

func (s *sink) Close() error {
	if s.client != nil {
		s.client.CloseIdleConnections()
	}
	return nil
}

// An object is a JSON object.
type object = map[string]any

// A cause is an error as the server describes it.
type cause struct {
	Type, Reason string
	CausedBy     *cause  `json:"caused_by"`
	RootCause    []cause `json:"root_cause"`
}

func (c *cause) String() string {
	switch text := c.Type + ": " + c.Reason; {
	case c.Type == "":
		return ""
	case c.CausedBy != nil:
		return text + "; " + c.CausedBy.String()
	case len(c.RootCause) > 0 && c.RootCause[0].Reason != c.Reason:
		return text + "; " + c.RootCause[0].String()
	default:
		return text
	}
}

// A refusal is the answer to a request that failed.
type refusal struct {
	error
	status int
	cause  cause
}

func (r refusal) Unwrap() error { return r.error }

// refusalOf returns the zero refusal for any other error.
func refusalOf(err error) refusal {
	r, _ := errors.AsType[refusal](err)
	return r
}

const noIndex = "index_not_found_exception"

// call sends bytes as a bulk request's lines, and any other body as JSON.
func (s *sink) call(ctx context.Context, method, path string, body, reply any) (err error) {
	headers := s.headers
	payload, isLines := body.([]byte)
	if isLines {
		headers = headers.Clone()
		headers.Set("Content-Type", "application/x-ndjson")
	} else if body != nil {
		payload, err = json.Marshal(body)
		if err != nil {
			return err
		}
	}
	node := s.node.Load()
	answer, err := s.client.Call(ctx, method, strings.TrimRight(s.urls[node%int64(len(s.urls))].String(), "/")+path, headers, payload)
	if err != nil || answer.StatusCode >= http.StatusInternalServerError {
		s.node.CompareAndSwap(node, node+1)
	}
	if err != nil {
		return err
	}
	if answer.StatusCode >= http.StatusMultipleChoices {
		var described struct{ Error cause }
		_ = json.Unmarshal(answer.Body, &described) // a proxy's answer may be anything
		err := refusal{answer.Refusal(described.Error.String()), answer.StatusCode, described.Error}
		if isDenial(err.status, &err.cause) || err.status < http.StatusBadRequest {
			return connector.Fatal.Mark(err)
		}
		return err
	}
	if reply == nil {
		return nil
	}
	if err := json.Unmarshal(answer.Body, reply); err != nil {
		return fmt.Errorf("the answer from %s is not the JSON that was expected: %w", urlKey, err)
	}
	return nil
}

func isDenial(status int, c *cause) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden && !strings.HasSuffix(c.Type, "block_exception")
}
