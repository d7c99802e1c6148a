package connector

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// A Config holds checked values for a list of keys, with their defaults filled in.
// Asking it for a key that was not declared is a bug, and panics.
type Config struct {
	values, given map[string]string

	// Prefix is what stands before the keys' names, such as "transforms.clean.".
	Prefix string
	Host   *Host
}

// ParseConfig checks the keys' values, which are found under prefix and their names. Its error joins a [Fault]
// for each wrong value, under the key's full name. The Config is usable even then: such a key has its default.
func ParseConfig(host *Host, prefix string, keys []Key, values map[string]string) (Config, error) {
	config := Config{values: make(map[string]string, len(keys)), given: values, Prefix: prefix, Host: host}
	var errs []error
	for _, key := range keys {
		value, given := values[prefix+key.Name]
		if !given {
			value = key.Default
		}
		value, err := key.parse(value)
		for _, fault := range FaultsOf(err, prefix+key.Name) {
			value = key.Default
			errs = append(errs, fault)
		}
		config.values[key.Name] = value
	}
	return config, errors.Join(errs...)
}

// String returns the key's value, or "" if it has none.
func (c Config) String(key string) string {
	value, ok := c.values[key]
	if !ok {
		panic("config key " + key + " is not declared")
	}
	return value
}

// Has reports whether the key has a value, from the user or by default.
func (c Config) Has(key string) bool { return c.String(key) != "" }

// Given reports whether the user set one of the plugin's keys. It takes the full name, with [Config.Prefix].
func (c Config) Given(name string) bool { return strings.TrimSpace(c.given[name]) != "" }

// Bool returns a Boolean's value.
func (c Config) Bool(key string) bool { return c.String(key) == "true" }

// Int returns an Int's or Long's value, or 0 if it has none.
func (c Config) Int(key string) int {
	n, _ := strconv.Atoi(c.String(key))
	return n
}

// Duration returns the value of a key that holds milliseconds, or 0 if it has none.
func (c Config) Duration(key string) time.Duration {
	return time.Duration(c.Int(key)) * time.Millisecond
}

// List returns a comma-separated value's items.
func (c Config) List(key string) []string { return SplitList(c.String(key)) }

// SplitList returns the trimmed, non-empty items of a comma-separated value.
func SplitList(value string) []string {
	var items []string
	for item := range strings.SplitSeq(value, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}
