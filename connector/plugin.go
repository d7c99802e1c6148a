package connector

import (
	"errors"
	"slices"
)

// A Plugin describes one class that a config can name. T is the kind of plugin, such as [Sink].
type Plugin[T any] struct {
	// Class is the full name. The part after its last dot works too.
	Class string
	// Aliases are other full names, which work the same way.
	Aliases []string
	// Version is empty for a plugin that is built into the worker.
	Version string
	Doc     string
	Keys    []Key
	// New makes an instance from values that have each passed their key's checks.
	// Validation calls it too, so it must not do I/O or start anything. Faults between
	// keys are returned as [Fault]s, joined if there are several.
	New func(Config) (T, error)
	// Defaults, for a sink, derives defaults from its own keys. It may be nil. It is called before
	// New, when only Chosen, DeadLetterTopic and Embeds of the config's [Host] are set.
	Defaults func(Config) Defaults
}

// Plugins is the table of everything that a worker can run.
type Plugins struct {
	Sinks            []Plugin[Sink]
	Converters       []Plugin[Converter]
	Transforms       []Plugin[Transform]
	Predicates       []Plugin[Predicate]
	IDStrategies     []Plugin[IDStrategy]
	VectorStrategies []Plugin[VectorStrategy]
}

// New makes an instance of a plugin from plain values, as a test or a program would.
// Its error joins a [Fault] for each mistake in the values.
func New[T any](plugin Plugin[T], values map[string]string) (T, error) {
	return NewWithHost(NewHost(), plugin, values)
}

// NewWithHost is [New] with a host of the caller's choice. An error of the plugin's that names no key
// is a fault of connector.class.
func NewWithHost[T any](host *Host, plugin Plugin[T], values map[string]string) (instance T, err error) {
	config, faults := ParseConfig(host, "", plugin.Keys, values)
	lacksRequired := slices.ContainsFunc(plugin.Keys, func(key Key) bool { return key.Required && !config.Has(key.Name) })
	if lacksRequired {
		return instance, faults
	}
	// Other faulty keys have their defaults, so New can still find the faults between keys.
	instance, err = plugin.New(config)
	var errs []error
	for _, fault := range FaultsOf(errors.Join(faults, err), "connector.class") {
		errs = append(errs, fault)
	}
	return instance, errors.Join(errs...)
}
