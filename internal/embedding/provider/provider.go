// Package provider runs embedding models, in the process or behind an HTTP API.
//
// A provider makes one request and classifies its failure. Batching, limits and retries belong
// to package caller. To add a service, describe its API in a file like ollama.go and list it in [apis].
package provider

import (
	"context"
	"fmt"

	"vecsink/connector"
)

// apis lists the HTTP APIs that embedding.provider can name.
var apis = []*api{&openAI, &ollama}

// A Provider runs one model. Between Open and Close it is safe for concurrent use.
type Provider interface {
	// Open makes the model ready without embedding anything. It is called again after a transient error.
	Open(ctx context.Context) (Model, error)
	// Embed makes one request and returns a vector for each text. It never truncates a text.
	Embed(ctx context.Context, texts []string) ([][]float32, error)
	// Close is safe when Open failed or never ran.
	Close() error
}

// New returns the provider that the values of [Keys] describe. It does no I/O.
func New(config connector.Config) (Provider, error) {
	if api := apiOf(config); api != nil {
		return newService(config, api)
	}
	return newLocal(config)
}

// apiOf returns the API that the config names, or nil for the local model.
func apiOf(config connector.Config) *api {
	for _, api := range apis {
		if api.name == config.String(NameKey) {
			return api
		}
	}
	return nil
}

// A Model describes the model that a provider runs.
type Model struct {
	Name string
	// Identity differs between models whose vectors differ. Stored hashes depend on it.
	Identity string
	// Address is the URL of the service. It is empty for the local model.
	Address string
	// Dimensions is the length of the vectors, or 0 if only the first response will tell.
	Dimensions int
	// BatchSize is the default maximum of texts in a request.
	BatchSize int

	// CountTokens and MaxTokens both leave out the special tokens that the model adds to
	// every text. MaxTokens is 0 if the limit is unknown.
	CountTokens func(text string) int
	MaxTokens   int

	// The prefixes that the model expects before a stored text and before a query.
	DocumentPrefix, QueryPrefix string
}

// IsLocal reports whether the model runs in this process.
func (m Model) IsLocal() bool { return m.Address == "" }

// WithConfig returns the model with the prefixes that the config sets. It fails if the
// config asks for vectors of a length that the model is known not to have.
func (m Model) WithConfig(config connector.Config) (Model, error) {
	if asked := config.Int(DimensionsKey); asked > 0 && m.Dimensions > 0 && asked != m.Dimensions {
		return Model{}, fmt.Errorf("the vectors of %s have %d dimensions; remove %s", m.Name, m.Dimensions, DimensionsKey)
	}
	m.DocumentPrefix = choosePrefix(config.String(DocumentPrefixKey), m.DocumentPrefix)
	m.QueryPrefix = choosePrefix(config.String(QueryPrefixKey), m.QueryPrefix)
	return m, nil
}

func choosePrefix(configured, modelDefault string) string {
	switch configured {
	case "":
		return modelDefault
	case noPrefix:
		return ""
	default:
		return configured + " " // Config values are trimmed, so users cannot type the space.
	}
}
