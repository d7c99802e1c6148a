package provider

import (
	"cmp"
	"net/url"
	"strings"

	"vecsink/connector"
	"vecsink/internal/embedding/local"
)

// These functions return the effective values of the keys that choose a model, without opening it.
// The worker compares them to tell whether a config change affects stored vectors.

func effectiveModel(config connector.Config) string {
	if api := apiOf(config); api != nil {
		return cmp.Or(config.String(ModelKey), api.defaultModel)
	}
	return cmp.Or(config.String(ModelKey), local.DefaultModel)
}

// effectiveURL is empty unless the address chooses the model. That is so for an Azure
// deployment, and for a service with OpenAI's API when the config names no model.
func effectiveURL(config connector.Config) string {
	address, err := url.Parse(config.String(URLKey))
	if err != nil || apiOf(config) != &openAI {
		return ""
	}
	if _, rest, isDeployment := strings.Cut(address.Path, azureDeployments); isDeployment {
		deployment, _, _ := strings.Cut(rest, "/")
		return address.Host + azureDeployments + deployment
	}
	if config.Has(ModelKey) || address.Hostname() == openAIHost {
		return ""
	}
	return address.Host
}

// effectivePrefix is empty if the prefix is the model's default.
func effectivePrefix(config connector.Config) string {
	known := cmp.Or(strings.TrimSpace(familyOf(effectiveModel(config)).documentPrefix), noPrefix)
	if given := config.String(DocumentPrefixKey); given != known {
		return given
	}
	return ""
}
