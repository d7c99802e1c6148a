// Package providers resolves ${provider:path:key} references, as Kafka's config providers do.
package providers

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
)

// ListKey names a worker's providers.
const ListKey = "config.providers"

// A Provider looks up secrets. Its errors quote nothing that it has read.
type Provider interface {
	Get(path, key string) (string, error)
	// Confined reports whether the worker's config limits what it may read.
	Confined() bool
}

// A Set is a worker's providers, by alias.
type Set map[string]Provider

// Parse reads the providers from a worker's config. p collects the faults.
func Parse(p *configparser.Parser, aliases []string) Set {
	set := Set{}
	for _, alias := range aliases {
		prefix := ListKey + "." + alias + "."
		class := p.Section(prefix, []connector.Key{ClassKey}).String(ClassKey.Name)
		if class == "" {
			continue
		}
		if provider, ok := configparser.Build(p, Plugins, prefix+ClassKey.Name, class, prefix+"param."); ok {
			set[alias] = provider
		}
	}
	return set
}

// ClassKey is what each provider has under config.providers.<alias>.
var ClassKey = connector.Key{Name: "class", Type: connector.ClassName, Required: true, Doc: "The provider's class."}

var reference = regexp.MustCompile(`\$\{([^}:]+):(?:([^}]*?):)?([^}]*)\}`)

// maxReferences keeps a small config from filling the memory with copies of a large file.
const maxReferences = 200

// A Resolved config holds secrets in plain text, and is never stored or shown.
type Resolved struct {
	Values  map[string]string
	Secrets []string
	Fetched map[string][]string // Secrets, by the key that refers to them
	Faults  []*connector.Fault
}

// Resolve replaces the references to known providers, and leaves others as they are.
func (s Set) Resolve(config map[string]string) Resolved {
	resolved := Resolved{Values: make(map[string]string, len(config)), Fetched: map[string][]string{}}
	count := 0
	for _, key := range slices.Sorted(maps.Keys(config)) {
		resolved.Values[key] = reference.ReplaceAllStringFunc(config[key], func(text string) string {
			parts := reference.FindStringSubmatch(text)
			provider, known := s[parts[1]]
			if !known {
				return text
			}
			count++
			if count > maxReferences {
				if count == maxReferences+1 {
					resolved.Faults = append(resolved.Faults, &connector.Fault{Key: key, Message: fmt.Sprintf("a config may have at most %d references", maxReferences)})
				}
				return text
			}
			secret, err := provider.Get(parts[2], parts[3])
			if err != nil {
				resolved.Faults = append(resolved.Faults, &connector.Fault{Key: key, Message: fmt.Sprintf("%s: %v", text, err)})
				return text
			}
			resolved.Secrets = append(resolved.Secrets, secret)
			resolved.Fetched[key] = append(resolved.Fetched[key], secret)
			return secret
		})
	}
	return resolved
}

// Unresolved returns the alias of a reference that is left in a resolved value, or "".
func Unresolved(value string) string {
	if parts := reference.FindStringSubmatch(value); parts != nil {
		return parts[1]
	}
	return ""
}
