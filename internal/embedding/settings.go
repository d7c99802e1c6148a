package embedding

import (
	"cmp"
	"net/url"
	"strings"

	"vecsink/connector"
	"vecsink/internal/embedding/local"
)

// These give the values in force of the keys that choose a model, without opening it.

var wireFormats = map[string]*wireFormat{openAIProvider: &openAI, ollamaProvider: &ollama}

func effectiveModel(config connector.Config) string {
	if wire := wireFormats[config.String(providerKey)]; wire != nil {
		return cmp.Or(config.String(modelKey), wire.defaultModel)
	}
	return cmp.Or(config.String(modelKey), local.DefaultModel)
}

// effectiveURL is empty unless the address chooses the model: an Azure deployment
// has its own, and so has a service with OpenAI's API that is not told one.
func effectiveURL(config connector.Config) string {
	address, err := url.Parse(config.String(urlKey))
	if err != nil || config.String(providerKey) != openAIProvider {
		return ""
	}
	if _, rest, isDeployment := strings.Cut(address.Path, azureDeployments); isDeployment {
		deployment, _, _ := strings.Cut(rest, "/")
		return address.Host + azureDeployments + deployment
	}
	if config.Has(modelKey) || address.Hostname() == openAIHost {
		return ""
	}
	return address.Host
}

// effectivePrefix is empty for the one that the model is known to need.
func effectivePrefix(config connector.Config) string {
	known := cmp.Or(strings.TrimSpace(familyOf(effectiveModel(config)).documentPrefix), noPrefix)
	if given := config.String(documentPrefixKey); given != known {
		return given
	}
	return ""
}
