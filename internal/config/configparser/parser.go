// Package configparser reads a flat config against the keys that the worker and its plugins
// declare, builds the plugins that it names, and collects all that is wrong with it.
package configparser

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"vecsink/connector"
	"vecsink/internal/metrics"
)

// A Parser reads one flat config section by section, and collects every fault
// instead of stopping at the first.
type Parser struct {
	values   map[string]string
	implied  map[string]string
	declared map[string]bool

	// Host is handed to the plugins that are built.
	Host *connector.Host
	// Keys holds each key read so far, under its full name.
	Keys []connector.Key
	// Faults holds all that is wrong so far, under full key names.
	Faults []*connector.Fault
	// Built holds the plugins that were made so far, in order.
	Built []Built
}

// A Built is a plugin's instance, with what it was made from.
type Built struct {
	ClassKey string // the full name of the key that chose the class
	Class    string // as the plugin declares it
	Keys     []connector.Key
	Config   connector.Config
	Instance any
}

// New returns a parser for values, which it does not change.
func New(values map[string]string) *Parser {
	host := connector.NewHost()
	host.Meters = new(metrics.Meters)
	return &Parser{values: values, declared: map[string]bool{}, Host: host}
}

// Trial returns a parser of the same values, whose keys and faults are its own.
func (p *Parser) Trial() *Parser { return New(p.values) }

// Imply gives keys that are read from now on other defaults.
func (p *Parser) Imply(defaults map[string]string) { p.implied = defaults }

// Section reads the keys, each with prefix before its name. A key with a fault has its default.
func (p *Parser) Section(prefix string, keys []connector.Key) connector.Config {
	keys = slices.Clone(keys)
	for i := range keys {
		if implied, ok := p.implied[prefix+keys[i].Name]; ok {
			keys[i].Default = implied
		}
		key := keys[i]
		key.Name = prefix + key.Name
		if !p.declared[key.Name] {
			p.declared[key.Name] = true
			p.Keys = append(p.Keys, key)
		}
	}
	config, faults := connector.ParseConfig(p.Host, prefix, keys, p.values)
	p.Fail("", faults)
	return config
}

// Fail notes each error joined in err as a fault, of the key that it names or else of key. err may be nil.
func (p *Parser) Fail(key string, err error) {
	for _, fault := range connector.FaultsOf(err, key) {
		if !slices.ContainsFunc(p.Faults, func(f *connector.Fault) bool { return *f == *fault }) {
			p.Faults = append(p.Faults, fault)
		}
	}
}

// Failed reports whether the key has a fault.
func (p *Parser) Failed(key string) bool {
	return slices.ContainsFunc(p.Faults, func(f *connector.Fault) bool { return f.Key == key })
}

// Err returns all faults joined, or nil.
func (p *Parser) Err() error {
	errs := make([]error, len(p.Faults))
	for i, fault := range p.Faults {
		errs[i] = fault
	}
	return errors.Join(errs...)
}

// Build makes an instance of the plugin that class names, from its keys under prefix.
// classKey takes the blame for faults that have no key. If ok is false, p has a fault.
func Build[T any](p *Parser, plugins []connector.Plugin[T], classKey, class, prefix string) (instance T, ok bool) {
	plugin, err := Find(plugins, class)
	if err != nil {
		p.Fail(classKey, err)
		return instance, false
	}
	config := p.Section(prefix, plugin.Keys)
	faulty := false
	for _, key := range plugin.Keys {
		if p.Failed(prefix + key.Name) {
			faulty = true
			if key.Required {
				return instance, false
			}
		}
	}
	// Other faulty keys have their defaults, so New can still find the faults between keys.
	instance, err = plugin.New(config)
	for _, fault := range connector.FaultsOf(err, "") {
		if fault.Key == "" {
			fault.Key = classKey
		} else {
			fault.Key = prefix + fault.Key
		}
		p.Fail(fault.Key, fault)
	}
	p.Built = append(p.Built, Built{ClassKey: classKey, Class: plugin.Class, Keys: plugin.Keys, Config: config, Instance: instance})
	return instance, err == nil && !faulty
}

// Warnings names each given key that no section has read, with the nearest one that
// was. Keys for which ignore returns true are passed over.
func (p *Parser) Warnings(ignore func(key string) bool) []string {
	known := slices.Sorted(maps.Keys(p.declared))
	var warnings []string
	for _, key := range slices.Sorted(maps.Keys(p.values)) {
		if p.declared[key] || ignore(key) {
			continue
		}
		warning := fmt.Sprintf("the key %q is unknown and has no effect", key)
		if near := Nearest(key, known); near != "" {
			warning += fmt.Sprintf("; did you mean %q?", near)
		}
		warnings = append(warnings, warning)
	}
	return warnings
}
