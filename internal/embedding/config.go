package embedding

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"vecsink/connector"
	"vecsink/internal/embedding/local"
	"vecsink/internal/files/folders"
	"vecsink/internal/network/webclient"
)

const (
	providerKey       = "embedding.provider"
	urlKey            = "embedding.url"
	modelKey          = "embedding.model"
	versionKey        = "embedding.model.version"
	apiKeyKey         = "embedding.api.key" //nolint:gosec // a key's name
	headersKey        = "embedding.headers"
	trustKey          = "embedding.ssl.truststore.certificates"
	dimensionsKey     = "embedding.dimensions"
	documentPrefixKey = "embedding.document.prefix"
	queryPrefixKey    = "embedding.query.prefix"
	batchSizeKey      = "embedding.batch.size"
	batchTokensKey    = "embedding.batch.tokens"
	concurrencyKey    = "embedding.concurrency"
	cacheBytesKey     = "embedding.cache.bytes"
	chunkSizeKey      = "chunk.size"
	chunkOverlapKey   = "chunk.overlap"
	chunkStrategyKey  = "chunk.strategy"

	localProvider  = "local"
	openAIProvider = "openai"
	ollamaProvider = "ollama"

	noPrefix = "none"
)

// Keys declares what [New] reads.
var Keys = []connector.Key{
	{
		Name: providerKey, Type: connector.String, Affects: connector.OnVectors, Default: localProvider, Choices: []string{localProvider, openAIProvider, ollamaProvider}, Address: true,
		Doc: "`local` runs the model in the worker. `openai` is any service with OpenAI's embeddings API, Azure's too.",
	},
	{Name: urlKey, Type: connector.String, Affects: connector.OnVectors, Effective: effectiveURL, Address: true, Doc: "The service's address. Unset: `https://api.openai.com/v1`, or `http://localhost:11434` for Ollama."},
	{
		Name: modelKey, Type: connector.String, Affects: connector.OnVectors, Effective: effectiveModel,
		Doc: "Unset: `" + local.DefaultModel + "`, `text-embedding-3-small` or `nomic-embed-text`, by provider. " +
			"For `local`, a name on Hugging Face, or a folder's path that starts with `/` or `./`, within the worker's `" + folders.Key + "`.",
	},
	{Name: versionKey, Type: connector.String, Affects: connector.OnVectors, Doc: "Any text. Change it when a service has put another model behind the same name, so that no old vector is used again."},
	{Name: apiKeyKey, Type: connector.Password, Doc: "The service's API key."},
	{Name: headersKey, Type: connector.Password, Doc: "`Name=value` pairs to send with every request to the service."},
	webclient.TrustKey(trustKey),
	{Name: dimensionsKey, Type: connector.Int, Affects: connector.OnVectors, Check: connector.Between(1, math.MaxUint16), Doc: "The length of vector to ask for, from a model that can shorten them."},
	{Name: documentPrefixKey, Type: connector.String, Affects: connector.OnVectors, Effective: effectivePrefix, Doc: "Put before each chunk, with a space. Unset, it is the one that the model is known to need; `none` for none."},
	{Name: queryPrefixKey, Type: connector.String, Affects: connector.NoEffect, Doc: "The same for a search's query."},
	{Name: batchSizeKey, Type: connector.Int, Affects: connector.NoEffect, Check: connector.Between(1, 2048), Doc: "Most texts in a request. Unset: 256, or 32 for Ollama. A service's lower limit is found by itself."},
	{Name: batchTokensKey, Type: connector.Int, Affects: connector.NoEffect, Default: "100000", Check: connector.Between(1, math.MaxInt32), Doc: "Most tokens in a request to a service."},
	{Name: concurrencyKey, Type: connector.Int, Affects: connector.NoEffect, Default: "4", Check: connector.Between(1, 256), Doc: "Requests in flight for each task."},
	{Name: cacheBytesKey, Type: connector.Long, Affects: connector.NoEffect, Default: "1073741824", Check: connector.Between(0, math.MaxInt64), Doc: "Room on each worker's disk for the connector's vectors, so that a replay embeds nothing again. 0 for none."},
	{
		Name: chunkSizeKey, Type: connector.Int, Check: connector.Between(minChunkSize, maxChunkSize),
		Doc: "Most tokens in a chunk, and never more than the model is known to take. Unset: what the model takes, up to 1200, or 512 for a model that is not known.",
	},
	{Name: chunkOverlapKey, Type: connector.Int, Check: connector.Between(0, maxChunkSize/2), Doc: "Most tokens that a chunk repeats from the one before, up to half its size. Unset, a tenth of its size."},
	{
		Name: chunkStrategyKey, Type: connector.String, Default: byParagraph, Choices: []string{byParagraph, byHeading, unsplit},
		Doc: "Where a long text is split: `paragraph` prefers paragraphs, then sentences, lines and words; `markdown` prefers headings to those. With `none`, a long text is a bad record.",
	},
}

// New returns an embedder for the values of [Keys]. It does no I/O.
func New(config connector.Config) (*Embedder, error) {
	var p provider
	var err error
	if config.String(providerKey) == localProvider {
		p, err = readLocal(config)
	} else {
		p, err = readService(config)
	}
	if config.Has(chunkSizeKey) && config.Int(chunkOverlapKey) > config.Int(chunkSizeKey)/2 {
		err = errors.Join(err, connector.Faultf(chunkOverlapKey, "use at most half of %s", chunkSizeKey))
	}
	if err != nil {
		return nil, err
	}
	return newEmbedder(config, p), nil
}

func readLocal(config connector.Config) (provider, error) {
	var faults []error
	for _, key := range []string{urlKey, apiKeyKey, headersKey} {
		if config.Has(key) {
			faults = append(faults, connector.Faultf(key, "the local model calls no service; set %s to openai or ollama, or remove this key", providerKey))
		}
	}
	p := &inProcess{host: config.Host, name: effectiveModel(config)}
	p.isFolder = filepath.IsAbs(p.name) || strings.HasPrefix(p.name, ".")
	if p.isFolder {
		if err := folders.Allowed(config.Host.Folders).Check(p.name); err != nil {
			faults = append(faults, connector.Faultf(modelKey, "%v", err))
		}
	}
	return p, errors.Join(faults...)
}

func readService(config connector.Config) (provider, error) {
	wire := wireFormats[config.String(providerKey)]
	address, urlErr := webclient.ParseURL(urlKey, cmp.Or(config.String(urlKey), wire.defaultURL), wire.defaultURL)
	trust, trustErr := webclient.ParseTrust(trustKey, config.String(trustKey))
	headers, apiKey := http.Header{}, config.String(apiKeyKey)
	faults := []error{urlErr, trustErr, webclient.AddHeaders(headers, headersKey, config.List(headersKey)), webclient.CheckAPIKey(apiKeyKey, apiKey)}
	if urlErr == nil && address.Hostname() == openAIHost && apiKey == "" && headers.Get("Authorization") == "" {
		faults = append(faults, connector.Faultf(apiKeyKey, "OpenAI needs one; for another service, set %s", urlKey))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	address.Path, address.RawPath = wire.endpoint(strings.TrimRight(address.Path, "/")), ""
	switch {
	case apiKey == "":
	case isAzure(address):
		headers.Set("Api-Key", apiKey)
	default:
		headers.Set("Authorization", "Bearer "+apiKey)
	}
	s := &service{
		wire: wire, client: webclient.New("the embedding service", trustKey, trust), address: address.String(), headers: headers,
		name: effectiveModel(config), dimensions: config.Int(dimensionsKey),
	}
	// A service may move, but one that is not told a model runs its own, and so does an Azure deployment.
	s.identity = config.String(providerKey) + " " + s.name
	if !config.Has(modelKey) || strings.Contains(address.Path, azureDeployments) {
		s.identity += " " + address.Host + address.Path
	}
	return s, nil
}

const azureDeployments = "/openai/deployments/"

func isAzure(address *url.URL) bool {
	return strings.Contains(address.Path, azureDeployments) || strings.HasSuffix(address.Hostname(), ".azure.com")
}
