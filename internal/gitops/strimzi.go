package gitops

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"vecsink/internal/config/configparser"
	"vecsink/internal/pipeline"
	"vecsink/internal/worker/state"
	"vecsink/record"
)

const strimziKind = "KafkaConnector"

// specFields are those of Strimzi's KafkaConnector. The last four mean nothing here.
var specFields = []string{"class", "tasksMax", "config", "state", "pause", "version", "autoRestart", "listOffsets", "alterOffsets"}

// appendResource takes Strimzi's KafkaConnector, alone or in a list, and skips other kinds.
func appendResource(connectors []Connector, kind string, resource record.Value) (_ []Connector, err error) {
	spec, _ := resource.Get("spec")
	if items, _ := resource.Get("items"); strings.HasSuffix(kind, "List") {
		for _, item := range items.Items() {
			connectors, err = appendDocument(connectors, item)
			if err != nil {
				return nil, err
			}
		}
		return connectors, nil
	}
	if kind != strimziKind {
		if class, _ := spec.Get("class"); !class.IsNull() && configparser.Nearest(kind, []string{strimziKind}) != "" {
			return nil, fmt.Errorf("the kind is %q; did you mean %s?", kind, strimziKind)
		}
		return connectors, nil
	}
	name, _ := resource.Lookup("metadata.name")
	if name.IsNull() {
		return nil, errors.New("a KafkaConnector has no metadata.name")
	}
	c, err := fromSpec(spec)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name.Literal(), err)
	}
	c.Config[pipeline.NameKey] = name.Literal()
	return append(connectors, c), nil
}

func fromSpec(spec record.Value) (c Connector, err error) {
	for _, f := range spec.Fields() {
		if !slices.Contains(specFields, f.Name) {
			return c, fmt.Errorf("spec has no field %q; a connector's keys go under spec.config", f.Name)
		}
	}
	config, _ := spec.Get("config")
	if config.Kind() != record.KindStruct {
		return c, errors.New("spec.config is missing, or is not a map")
	}
	c.Config, err = flatten(config)
	if err != nil {
		return c, err
	}
	for field, key := range map[string]string{"class": pipeline.ClassKey, "tasksMax": pipeline.TasksMaxKey} {
		if value, _ := spec.Get(field); !value.IsNull() {
			c.Config[key] = value.Literal()
		}
	}
	c.State, err = stateOf(spec, "state")
	if c.State != "" || err != nil {
		return c, err
	}
	pause, _ := spec.Get("pause")
	switch {
	case pause.IsNull() || strings.EqualFold(pause.Literal(), "false"):
		c.State = state.Running
	case strings.EqualFold(pause.Literal(), "true"):
		c.State = state.StatePaused
	default:
		err = errors.New("spec.pause is not true or false")
	}
	return c, err
}
