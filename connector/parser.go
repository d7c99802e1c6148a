package connector

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A Parser reads one flat config section by section, and collects every fault
// instead of stopping at the first.
type Parser struct {
	values   map[string]string
	implied  map[string]string
	declared map[string]bool

	// Host is handed to the plugins that are built.
	Host *Host
	// Keys holds each key read so far, under its full name.
	Keys []Key
	// Faults holds all that is wrong so far, under full key names.
	Faults []*Fault
	// Built holds the plugins that were made so far, in order.
	Built []Built
}

// A Built is a plugin's instance, with what it was made from.
type Built struct {
	ClassKey string // the full name of the key that chose the class
	Class    string // as the plugin declares it
	Keys     []Key
	Config   Config
	Instance any
}

// NewParser returns a parser for values, which it does not change.
func NewParser(values map[string]string) *Parser {
	return &Parser{values: values, declared: map[string]bool{}, Host: NewHost()}
}

// Trial returns a parser of the same values, whose keys and faults are its own.
func (p *Parser) Trial() *Parser { return NewParser(p.values) }

// Imply gives keys that are read from now on other defaults.
func (p *Parser) Imply(defaults map[string]string) { p.implied = defaults }

// Section reads the keys, each with prefix before its name. A key with a fault has its default.
func (p *Parser) Section(prefix string, keys []Key) Config {
	config := Config{values: make(map[string]string, len(keys)), given: p.values, Prefix: prefix, Host: p.Host}
	for _, key := range keys {
		name := key.Name
		key.Name = prefix + name
		if implied, ok := p.implied[key.Name]; ok {
			key.Default = implied
		}
		value, given := p.values[key.Name]
		if !given {
			value = key.Default
		}
		value, err := key.parse(value)
		if err != nil {
			value = key.Default
			p.Fail(key.Name, err)
		}
		config.values[name] = value
		if !p.declared[key.Name] {
			p.declared[key.Name] = true
			p.Keys = append(p.Keys, key)
		}
	}
	return config
}

// Fail notes err, unless it is nil, as a fault of the key.
func (p *Parser) Fail(key string, err error) { p.fail("", key, err) }

// fail notes each error joined in err, under the key that it names or else under key.
func (p *Parser) fail(prefix, key string, err error) {
	if err == nil {
		return
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			p.fail(prefix, key, err)
		}
		return
	}
	fault := Fault{Key: key, Message: err.Error()}
	if own, ok := errors.AsType[*Fault](err); ok {
		fault = Fault{Key: prefix + own.Key, Message: own.Message}
	}
	if !slices.ContainsFunc(p.Faults, func(f *Fault) bool { return *f == fault }) {
		p.Faults = append(p.Faults, &fault)
	}
}

// Failed reports whether the key has a fault.
func (p *Parser) Failed(key string) bool {
	return slices.ContainsFunc(p.Faults, func(f *Fault) bool { return f.Key == key })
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
func Build[T any](p *Parser, plugins []Plugin[T], classKey, class, prefix string) (instance T, ok bool) {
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
	p.fail(prefix, classKey, err)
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

// New makes an instance of a plugin from plain values, as a test or a program would.
func New[T any](plugin Plugin[T], values map[string]string) (T, error) {
	p := NewParser(values)
	instance, _ := Build(p, []Plugin[T]{plugin}, "class", plugin.Class, "")
	return instance, p.Err()
}
