package provider

import (
	"math"

	"vecsink/connector"
	"vecsink/internal/embedding/local"
	"vecsink/internal/files/folders"
	"vecsink/internal/network/webclient"
)

// The config keys.
const (
	NameKey           = "embedding.provider"
	URLKey            = "embedding.url"
	ModelKey          = "embedding.model"
	VersionKey        = "embedding.model.version"
	APIKeyKey         = "embedding.api.key" //nolint:gosec // a key's name
	HeadersKey        = "embedding.headers"
	TrustKey          = "embedding.ssl.truststore.certificates"
	DimensionsKey     = "embedding.dimensions"
	DocumentPrefixKey = "embedding.document.prefix"
	QueryPrefixKey    = "embedding.query.prefix"
)

// noPrefix is the value of a prefix key that turns the model's default prefix off.
const noPrefix = "none"

// Keys declares the keys that choose a model and reach it.
var Keys = []connector.Key{
	{
		Name: NameKey, Type: connector.String, Affects: connector.OnVectors, Default: localName, Choices: names(), Address: true,
		Doc: "`local` runs the model in the worker. `openai` is any service with OpenAI's embeddings API, including Azure.",
	},
	{Name: URLKey, Type: connector.String, Affects: connector.OnVectors, Effective: effectiveURL, Address: true, Doc: "The service's address. Unset: `https://api.openai.com/v1`, or `http://localhost:11434` for Ollama."},
	{
		Name: ModelKey, Type: connector.String, Affects: connector.OnVectors, Effective: effectiveModel,
		Doc: "Unset: `" + local.DefaultModel + "`, `text-embedding-3-small` or `nomic-embed-text`, by provider. " +
			"For `local`, a name on Hugging Face, or a folder's path that starts with `/` or `./`, within the worker's `" + folders.Key + "`.",
	},
	{Name: VersionKey, Type: connector.String, Affects: connector.OnVectors, Doc: "Any text. Change it when a service has put another model behind the same name, so that no old vector is reused."},
	{Name: APIKeyKey, Type: connector.Password, Doc: "The service's API key."},
	{Name: HeadersKey, Type: connector.Password, Doc: "`Name=value` pairs to send with every request to the service."},
	webclient.TrustKey(TrustKey),
	{Name: DimensionsKey, Type: connector.Int, Affects: connector.OnVectors, Check: connector.Between(1, math.MaxUint16), Doc: "The vector length to request, from a model that can shorten its vectors."},
	{Name: DocumentPrefixKey, Type: connector.String, Affects: connector.OnVectors, Effective: effectivePrefix, Doc: "Text to put before each chunk, followed by a space. Unset: the prefix that the model is known to need. `none` turns it off."},
	{Name: QueryPrefixKey, Type: connector.String, Affects: connector.NoEffect, Doc: "Like `" + DocumentPrefixKey + "`, for a search's query."},
}

func names() []string {
	all := []string{localName}
	for _, api := range apis {
		all = append(all, api.name)
	}
	return all
}
