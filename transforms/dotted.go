package transforms

import (
	"fmt"
	"strings"

	"vecsink/connector"
	"vecsink/record"
)

// dottedNames are the names with dots that a transform reads, in a config that leaves open
// whether they are paths. Java takes each for one field, and silently misses a nested one.
type dottedNames []string

// dottedIn collects the dotted names from config keys whose items are names, or pairs that start with a name.
func dottedIn(config connector.Config, keys ...string) (names dottedNames) {
	if config.Given(config.Prefix + syntaxKey.Name) {
		return nil
	}
	for _, key := range keys {
		for _, entry := range config.List(key) {
			if name, _, _ := cutPair(entry); strings.Contains(name, ".") {
				names = append(names, name)
			}
		}
	}
	return names
}

// check fails if v has one of the names only as a path.
func (names dottedNames) check(v record.Value) error {
	for _, name := range names {
		if _, plain := v.Get(name); plain {
			continue
		}
		if _, nested := v.Lookup(name); nested {
			return fmt.Errorf("%q is a nested field, which is reached only with %s=V2; set that, or V1 to pass it over", name, syntaxKey.Name)
		}
	}
	return nil
}
