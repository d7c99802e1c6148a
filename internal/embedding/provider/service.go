package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"vecsink/connector"
	"vecsink/internal/embedding/tokens"
	"vecsink/internal/network/webclient"
)

// An api describes the HTTP API of one kind of embedding service.
type api struct {
	// name is the value of embedding.provider. Stored hashes depend on it.
	name                     string
	defaultURL, defaultModel string
	batchSize                int
	// endpoint completes the path of the URL that the user gave.
	endpoint func(path string) string
	// request returns the body of a request, to be sent as JSON. dimensions is 0 unless the user set it.
	request func(model string, texts []string, dimensions int) any
	// vectors parses a successful response, and returns the vectors in the order of the texts.
	vectors func(body []byte) ([][]float32, error)
	// classify returns the error for a failure that has a special meaning in this API.
	// It returns nil for the failures that the rules in classify.go cover.
	classify func(answer webclient.Answer, err error) error
}

// A service is a provider that is called over HTTP.
type service struct {
	api        *api
	client     *webclient.Client
	address    string
	headers    http.Header
	model      string
	identity   string
	dimensions int // 0 for the model's default
}

func newService(config connector.Config, api *api) (Provider, error) {
	address, urlErr := webclient.ParseURL(URLKey, cmp.Or(config.String(URLKey), api.defaultURL), api.defaultURL)
	trust, trustErr := webclient.ParseTrust(TrustKey, config.String(TrustKey))
	headers, apiKey := http.Header{}, config.String(APIKeyKey)
	headersErr := webclient.AddHeaders(headers, HeadersKey, config.List(HeadersKey))
	faults := []error{urlErr, trustErr, headersErr, webclient.CheckAPIKey(APIKeyKey, apiKey)}
	if urlErr == nil && address.Hostname() == openAIHost && apiKey == "" && headers.Get("Authorization") == "" {
		faults = append(faults, connector.Faultf(APIKeyKey, "OpenAI needs one; for another service, set %s", URLKey))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	address.Path, address.RawPath = api.endpoint(strings.TrimRight(address.Path, "/")), ""
	switch {
	case apiKey == "":
	case isAzure(address):
		headers.Set("Api-Key", apiKey)
	default:
		headers.Set("Authorization", "Bearer "+apiKey)
	}
	s := &service{
		api: api, client: webclient.New("the embedding service", TrustKey, trust), address: address.String(), headers: headers,
		model: effectiveModel(config), dimensions: config.Int(DimensionsKey),
	}
	// The address is normally not part of the identity, so that a service can move. It is where it
	// chooses the model: at an Azure deployment, and at a service for which the config names none.
	s.identity = api.name + " " + s.model
	if !config.Has(ModelKey) || strings.Contains(address.Path, azureDeployments) {
		s.identity += " " + address.Host + address.Path
	}
	return s, nil
}

// Open makes no request, because every request costs money.
func (s *service) Open(context.Context) (Model, error) {
	family := familyOf(s.model)
	m := Model{
		Name: s.model, Identity: s.identity, Address: s.address, BatchSize: s.api.batchSize,
		CountTokens: tokens.Estimate, MaxTokens: family.maxTokens, DocumentPrefix: family.documentPrefix, QueryPrefix: family.queryPrefix,
	}
	if family.countTokens != nil {
		m.CountTokens = family.countTokens
	}
	return m, nil
}

func (s *service) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	body, err := json.Marshal(s.api.request(s.model, texts, s.dimensions))
	if err != nil {
		return nil, err
	}
	answer, err := s.client.Call(ctx, http.MethodPost, s.address, s.headers, body)
	if err != nil {
		return nil, err
	}
	if answer.StatusCode != http.StatusOK {
		return nil, classify(s.api, answer)
	}
	vectors, err := s.api.vectors(answer.Body)
	if err != nil {
		return nil, fmt.Errorf("the embedding service's answer cannot be read; check %s and %s: %w", NameKey, URLKey, err)
	}
	return vectors, nil
}

func (s *service) Close() error {
	s.client.CloseIdleConnections()
	return nil
}
