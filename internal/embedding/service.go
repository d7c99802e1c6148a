package embedding

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
)

// A wireFormat is one API of embedding services.
type wireFormat struct {
	defaultURL, defaultModel string
	batchSize                int
	// endpoint completes the path that a user gave.
	endpoint func(path string) string
	// options are sent with every request.
	options map[string]any
	// vectors reads an answer, in the order of the texts.
	vectors func(body []byte) ([][]float32, error)
	// judge returns the error for an answer that means something of its own in this API, or nil.
	judge func(answer webclient.Answer, err error) error
}

// A service is a provider that is called over HTTP.
type service struct {
	wire           *wireFormat
	client         *webclient.Client
	address        string
	headers        http.Header
	name, identity string
	dimensions     int // 0 for the model's own
}

// open calls nothing, since every call is paid for.
func (s *service) open(context.Context) (model, error) {
	known := familyOf(s.name)
	m := model{
		name: s.name, identity: s.identity, place: s.address, batchSize: s.wire.batchSize,
		count: estimateTokens, maxTokens: known.maxTokens, documentPrefix: known.documentPrefix, queryPrefix: known.queryPrefix,
	}
	if known.count != nil {
		m.count = known.count
	}
	return m, nil
}

func (s *service) close() error {
	s.client.CloseIdleConnections()
	return nil
}

func (s *service) embed(ctx context.Context, texts []string) ([][]float32, error) {
	request := map[string]any{"model": s.name, "input": texts}
	for name, value := range s.wire.options {
		request[name] = value
	}
	if s.dimensions > 0 {
		request["dimensions"] = s.dimensions
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	answer, err := s.client.Call(ctx, http.MethodPost, s.address, s.headers, body)
	if err != nil {
		return nil, err
	}
	if answer.StatusCode != http.StatusOK {
		return nil, s.explain(answer)
	}
	vectors, err := s.wire.vectors(answer.Body)
	if err != nil {
		return nil, fmt.Errorf("the embedding service's answer cannot be read; check %s and %s: %w", providerKey, urlKey, err)
	}
	return vectors, nil
}

// saysTooLong matches how OpenAI, Ollama, vLLM, llama.cpp and Text Embeddings Inference refuse a long text.
var saysTooLong = regexp.MustCompile(`(?i)too (long|large|many tokens)|(context|input|max\w*)[ _](length|size|window)|(less|more|longer) than \d+|exceed`)

func (s *service) explain(answer webclient.Answer) error {
	err := answer.Refusal(complaintOf(answer.Body).Message)
	if own := s.wire.judge(answer, err); own != nil {
		return own
	}
	tooLong := saysTooLong.Match(answer.Body)
	switch status := answer.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return connector.Fatal.Mark(fmt.Errorf("%w; check %s", err, apiKeyKey))
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status/100 == 3:
		return connector.Fatal.Mark(fmt.Errorf("%w; check %s, %s and %s", err, providerKey, urlKey, modelKey))
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		return refusal{err, tooLong}
	case status == http.StatusRequestEntityTooLarge, status == http.StatusInternalServerError && tooLongForRunner.Match(answer.Body):
		return refusal{err, true}
	case status == http.StatusInternalServerError && connector.WaitOf(err) == 0:
		return crash{err}
	default:
		return err
	}
}

// tooLongForRunner is how llama.cpp and older Ollamas say it, with the status of their own faults.
var tooLongForRunner = regexp.MustCompile(`input .*is too large to process|input length exceeds`)

type complaint struct {
	Message string
	Type    string
}

// complaintOf reads an error as OpenAI or Ollama writes it. Any other is empty.
func complaintOf(body []byte) (c complaint) {
	var reply struct{ Error json.RawMessage }
	if json.Unmarshal(body, &reply) == nil && json.Unmarshal(reply.Error, &c.Message) != nil {
		_ = json.Unmarshal(reply.Error, &c)
	}
	if longest := 500; len(c.Message) > longest {
		c.Message = "" // the body's start is shown instead
	}
	return c
}
