package configparser

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"vecsink/connector"
)

// SimpleName returns the part of a class name after its last dot.
func SimpleName(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }

// Lookup returns the plugin that a user's class name means. As in Connect, a simple
// name may leave off a "Connector" or "Converter" at its end.
func Lookup[T any](plugins []connector.Plugin[T], class string) (connector.Plugin[T], bool) {
	class = strings.TrimSpace(class)
	for _, p := range plugins {
		for _, name := range append([]string{p.Class}, p.Aliases...) {
			rest, isPrefix := strings.CutPrefix(SimpleName(name), class)
			if class == name || isPrefix && class != "" && (rest == "" || rest == "Connector" || rest == "Converter") {
				return p, true
			}
		}
	}
	return connector.Plugin[T]{}, false
}

// Find is Lookup with an error that says what there is instead.
func Find[T any](plugins []connector.Plugin[T], class string) (connector.Plugin[T], error) {
	if p, ok := Lookup(plugins, class); ok {
		return p, nil
	}
	names := make([]string, len(plugins))
	for i, p := range plugins {
		names[i] = SimpleName(p.Class)
	}
	if near := Nearest(SimpleName(class), names); near != "" {
		return connector.Plugin[T]{}, fmt.Errorf("there is no class %q; did you mean %s?", class, near)
	}
	return connector.Plugin[T]{}, fmt.Errorf("there is no class %q; use one of: %s", class, strings.Join(names, ", "))
}

// Nearest returns the candidate that name most likely misspells, or "".
func Nearest(name string, candidates []string) string {
	nearest, least := "", len(name)/3+1
	for _, candidate := range candidates {
		if len(name) > 2*len(candidate) {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); d < least {
			nearest, least = candidate, d
		}
	}
	return nearest
}
