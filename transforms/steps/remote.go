package steps

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/go-faster/jx"
	"golang.org/x/sync/errgroup"

	"vecsink/connector"
	"vecsink/internal/jsonvalue"
	"vecsink/internal/network/webclient"
	"vecsink/record"
	"vecsink/transforms/steps/internal/expression"
)

const (
	urlKey         = "url"
	requestKey     = "request"
	batchSizeKey   = "batch.size"
	concurrencyKey = "concurrency"
	timeoutKey     = "timeout.ms"
	apiKeyKey      = "api.key"
	headersKey     = "http.headers"
	trustKey       = "ssl.truststore.certificates"

	callsCounter = "remote_calls"
)

var remote = plugin{
	Class: classPrefix + "Remote",
	Doc:   "Posts records to an HTTP service as JSON, many at a time, and merges its answers into them. Tombstones pass, and are not sent.",
	Keys: []connector.Key{
		{Name: urlKey, Type: connector.String, Required: true, Address: true, Prominent: true, Doc: "The address to post to."},
		{Name: requestKey, Type: connector.String, Default: "value", Doc: "An expression for what is sent, such as `{id: key, text: value.body}`."},
		{Name: fieldKey, Type: connector.String, Doc: "The field for the answer. Unset, the answer is an object whose fields are set."},
		{Name: batchSizeKey, Type: connector.Int, Affects: connector.NoEffect, Default: "1", Check: connector.Between(1, 2000), Doc: "Most records in a call. Above 1, a request is always an array, and its answer an array of the same length and order."},
		{Name: concurrencyKey, Type: connector.Int, Affects: connector.NoEffect, Default: "100", Check: connector.Between(1, 1000), Doc: "Most calls at a time, for each task."},
		{Name: timeoutKey, Type: connector.Int, Affects: connector.NoEffect, Default: "30000", Check: connector.Between(1, math.MaxInt32), Doc: "The time that one call may take before it is given up and retried."},
		{Name: apiKeyKey, Type: connector.Password, Doc: "A bearer token to send."},
		{Name: headersKey, Type: connector.Password, Doc: "`Name=value` pairs to send with every call."},
		webclient.TrustKey(trustKey),
	},
	New: newRemoteStep,
}

type remoteStep struct {
	host                   *connector.Host
	client                 *webclient.Client
	url, field             string
	headers                http.Header
	credentials            credentials
	request                *expression.Program
	batchSize, concurrency int
	timeout                time.Duration
}

func newRemoteStep(config connector.Config) (connector.Transform, error) {
	s := &remoteStep{
		host: config.Host, url: config.String(urlKey), field: config.String(fieldKey), headers: http.Header{},
		batchSize: config.Int(batchSizeKey), concurrency: config.Int(concurrencyKey), timeout: config.Duration(timeoutKey),
	}
	if config.Has(apiKeyKey) {
		s.headers.Set("Authorization", "Bearer "+config.String(apiKeyKey))
	}
	_, urlErr := webclient.ParseURL(urlKey, s.url, "https://enrich.example.com/v1/tag")
	trust, trustErr := webclient.ParseTrust(trustKey, config.String(trustKey))
	s.client = webclient.New("the service", config.Prefix+trustKey, trust)
	var requestErr error
	s.request, requestErr = compile(config, requestKey)
	headersErr := webclient.AddHeaders(s.headers, headersKey, config.List(headersKey))
	s.credentials = credentialsOf(s.url, s.headers)
	return s, errors.Join(urlErr, trustErr, requestErr, webclient.CheckAPIKey(apiKeyKey, config.String(apiKeyKey)), headersErr)
}

func (*remoteStep) Open(context.Context) error { return nil }

func (s *remoteStep) Close() error {
	s.client.CloseIdleConnections()
	return nil
}

func (s *remoteStep) Apply(ctx context.Context, r *record.Record) (bool, error) {
	return applyOne(ctx, s, r)
}

// A callItem is one record's part of a call.
type callItem struct {
	record  *record.Record
	body    []byte
	verdict *connector.Verdict
}

func (item callItem) finish(err error) { *item.verdict = connector.Verdict{Keep: err == nil, Err: err} }

func (s *remoteStep) ApplyAll(ctx context.Context, records []*record.Record) []connector.Verdict {
	verdicts := make([]connector.Verdict, len(records))
	var items []callItem
	for i, r := range records {
		item := callItem{record: r, verdict: &verdicts[i]}
		var err error
		if !r.Deletes() {
			item.body, err = s.encode(r)
		}
		item.finish(err)
		if item.body != nil {
			items = append(items, item)
		}
	}
	var calls errgroup.Group
	calls.SetLimit(s.concurrency)
	breaker := circuitBreaker{maxFailures: s.concurrency}
	for batch := range slices.Chunk(items, s.batchSize) {
		calls.Go(func() error {
			s.ask(ctx, batch, &breaker)
			return nil
		})
	}
	_ = calls.Wait()
	// The task sees only the first record's error, so that must carry the longest wait.
	for _, item := range items {
		if err := item.verdict.Err; err != nil {
			item.finish(connector.After(breaker.wait, err))
		}
	}
	return verdicts
}

func (s *remoteStep) encode(r *record.Record) ([]byte, error) {
	v, err := s.request.Value(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", requestKey, err)
	}
	if v.Kind() == record.KindBytes && utf8.Valid(v.Bytes()) {
		v = record.String(v.Str())
	}
	var e jx.Encoder
	v.EncodeJSON(&e)
	return e.Bytes(), nil
}

// ask halves a batch that is refused, until the records at fault fail alone.
func (s *remoteStep) ask(ctx context.Context, batch []callItem, breaker *circuitBreaker) {
	var answers []record.Value
	err := breaker.around(func() (err error) {
		answers, err = s.call(ctx, batch)
		return err
	})
	if connector.ClassOf(err, connector.Transient) == connector.BadRecord && len(batch) > 1 {
		s.ask(ctx, batch[:len(batch)/2], breaker)
		s.ask(ctx, batch[len(batch)/2:], breaker)
		return
	}
	for i, item := range batch {
		if err == nil {
			item.finish(store(&item.record.Value, s.field, s.credentials.hide(answers[i], item.body)))
		} else {
			item.finish(connector.ClassOf(err, connector.Transient).Mark(err))
		}
	}
}

func (s *remoteStep) call(ctx context.Context, batch []callItem) ([]record.Value, error) {
	body := batch[0].body
	if s.batchSize > 1 {
		var e jx.Encoder
		e.ArrStart()
		for _, item := range batch {
			e.Raw(item.body)
		}
		e.ArrEnd()
		body = e.Bytes()
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	s.host.Meters.Counter(callsCounter).Add(1)
	answer, err := s.client.Call(ctx, http.MethodPost, s.url, s.headers, body)
	if err != nil {
		return nil, err
	}
	switch status := answer.StatusCode; {
	case status == http.StatusNoContent:
		return make([]record.Value, len(batch)), nil
	case status/100 == 2:
		return s.read(answer, len(batch))
	case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge, status == http.StatusUnprocessableEntity:
		return nil, connector.BadRecord.Mark(answer.Refusal(""))
	case status/100 == 3:
		return nil, connector.Fatal.Mark(answer.Refusal("a redirect is not followed; set " + urlKey + " to the final address"))
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return nil, connector.Fatal.Mark(fmt.Errorf("%w; check %s and %s", answer.Refusal(""), apiKeyKey, headersKey))
	default:
		return nil, answer.Refusal("")
	}
}

// read blames an answer of the wrong form on the service, never on a record.
func (s *remoteStep) read(answer webclient.Answer, count int) ([]record.Value, error) {
	v, err := new(jsonvalue.Decoder).Decode(jsonvalue.TrimByteOrderMark(answer.Body))
	if err != nil { // such as a proxy's page
		return nil, answer.Refusal("the answer is not JSON: " + err.Error())
	}
	answers := []record.Value{v}
	if s.batchSize > 1 {
		answers = v.Items()
		if len(answers) != count {
			return nil, connector.Fatal.Mark(answer.Refusal(fmt.Sprintf("%d records need an array of %d answers; for a service that takes one at a time, set %s=1", count, count, batchSizeKey)))
		}
	}
	for _, v := range answers {
		if s.field == "" && !v.IsNull() && v.Kind() != record.KindStruct {
			return nil, connector.Fatal.Mark(answer.Refusal(fmt.Sprintf("an answer is of type %s, not an object; set %s to name a field for it", v.Kind(), fieldKey)))
		}
	}
	return answers, nil
}

// A circuitBreaker ends a round of calls once the service asks for a pause, or has failed many in a row.
type circuitBreaker struct {
	maxFailures int

	mu       sync.Mutex
	failures int
	cause    error // once set, no more calls are made
	wait     time.Duration
}

func (b *circuitBreaker) around(call func() error) error {
	b.mu.Lock()
	err := b.cause
	b.mu.Unlock()
	if err != nil {
		return err
	}
	err = call()
	b.mu.Lock()
	defer b.mu.Unlock()
	class := connector.ClassOf(err, connector.Transient)
	if err == nil || class == connector.BadRecord {
		b.failures = 0
		return err
	}
	b.wait = max(b.wait, connector.WaitOf(err))
	b.failures++
	if b.failures >= b.maxFailures || b.wait > 0 || class == connector.Fatal {
		b.cause = err
	}
	return err
}
