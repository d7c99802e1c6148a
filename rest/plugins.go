package rest

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/pipeline"
	"vecsink/internal/version"
	"vecsink/internal/worker"
)

type pluginInfo struct {
	Class   string `json:"class"`
	Type    string `json:"type"`
	Version string `json:"version"`
}

func describe[T any](kind string, plugins []connector.Plugin[T]) []pluginInfo {
	infos := make([]pluginInfo, len(plugins))
	for i, p := range plugins {
		infos[i] = pluginInfo{p.Class, kind, cmp.Or(p.Version, version.Version())}
	}
	return infos
}

func (a *api) listPlugins(r *http.Request) (reply, error) {
	all := a.compiler.Plugins
	infos := describe("sink", all.Sinks)
	if !flag(r, "connectorsOnly", true) {
		infos = slices.Concat(infos, describe("converter", all.Converters), describe("transformation", all.Transforms), describe("predicate", all.Predicates))
	}
	return ok(infos)
}

// keyDefinition is Connect's ConfigKeyInfo.
type keyDefinition struct {
	Name          string         `json:"name"`
	Type          connector.Type `json:"type"`
	Required      bool           `json:"required"`
	DefaultValue  *string        `json:"default_value"`
	Importance    string         `json:"importance"`
	Documentation string         `json:"documentation"`
	Group         string         `json:"group"`
	Order         int            `json:"order"` // older Connect releases' name for OrderInGroup
	OrderInGroup  int            `json:"order_in_group"`
	Width         string         `json:"width"`
	DisplayName   string         `json:"display_name"`
	Dependents    []string       `json:"dependents"`
}

func define(key connector.Key, order int) keyDefinition {
	d := keyDefinition{
		Name: key.Name, Type: key.Type, Required: key.Required, Importance: "LOW", Documentation: key.Doc,
		Group: pipeline.GroupOf(key.Name), Order: order, OrderInGroup: order, Width: "NONE", DisplayName: key.Name, Dependents: []string{},
	}
	if key.Default != "" {
		d.DefaultValue = &key.Default
	}
	if key.Prominent {
		d.Importance = "HIGH"
	}
	return d
}

func (a *api) pluginConfig(r *http.Request) (reply, error) {
	all, class := a.compiler.Plugins, param(r, "plugin")
	var keys []connector.Key
	if _, found := configparser.Lookup(all.Sinks, class); found {
		keys = a.compiler.SinkKeys(class)
	} else if p, found := configparser.Lookup(all.Converters, class); found {
		keys = p.Keys
	} else if p, found := configparser.Lookup(all.Transforms, class); found {
		keys = p.Keys
	} else if p, found := configparser.Lookup(all.Predicates, class); found {
		keys = p.Keys
	} else {
		return reply{}, failf(http.StatusNotFound, "Unknown plugin %s", class)
	}
	definitions := make([]keyDefinition, len(keys))
	for i, key := range keys {
		definitions[i] = define(key, i+1)
	}
	return ok(definitions)
}

type keyVerdict struct {
	Definition keyDefinition `json:"definition"`
	Value      struct {
		Name        string   `json:"name"`
		Value       *string  `json:"value"`
		Recommended []string `json:"recommended_values"`
		Errors      []string `json:"errors"`
		Visible     bool     `json:"visible"`
	} `json:"value"`
}

type validationReply struct {
	Name       string       `json:"name"`
	ErrorCount int          `json:"error_count"`
	Groups     []string     `json:"groups"`
	Configs    []keyVerdict `json:"configs"`
	Warnings   []string     `json:"warnings,omitempty"` // Connect has none
}

func (a *api) validate(r *http.Request) (reply, error) {
	config, err := a.readConfig(r)
	if err != nil {
		return reply{}, err
	}
	class, inPath := config[pipeline.ClassKey], param(r, "plugin")
	short := func(s string) string { return strings.TrimSuffix(strings.TrimSpace(s), "Connector") }
	if class == "" || !strings.HasSuffix(short(class), short(inPath)) && !strings.HasSuffix(short(inPath), "."+short(class)) {
		return reply{}, failf(http.StatusBadRequest, "%s is %q, and must name the plugin in the path, %s", pipeline.ClassKey, class, inPath)
	}
	result := verdicts(class, a.admin.ValidateUpdate(config))
	if flag(r, "classes", false) {
		for i := range result.Configs {
			value := &result.Configs[i].Value
			value.Recommended = append(value.Recommended, classesFor(a.compiler.Plugins, value.Name)...)
		}
	}
	return ok(result)
}

// classesFor returns the classes that the key may name.
func classesFor(all connector.Plugins, key string) []string {
	section, _, _ := strings.Cut(key, ".")
	typeOf := strings.Count(key, ".") == 2 && strings.HasSuffix(key, ".type")
	switch {
	case key == pipeline.ClassKey:
		return classes(all.Sinks)
	case key == "key.converter" || key == "value.converter":
		return classes(all.Converters)
	case key == "document.id.strategy":
		return classes(all.IDStrategies)
	case key == "vector.strategy":
		return classes(all.VectorStrategies)
	case typeOf && section == "transforms":
		return classes(all.Transforms)
	case typeOf && section == "predicates":
		return classes(all.Predicates)
	default:
		return nil
	}
}

func classes[T any](plugins []connector.Plugin[T]) []string {
	names := make([]string, len(plugins))
	for i, p := range plugins {
		names[i] = p.Class
	}
	return names
}

// checkClass refuses a sink that this worker lacks. kcctl recognises the start of the message.
func (a *api) checkClass(class string) error {
	if _, err := configparser.Find(a.compiler.Plugins.Sinks, class); class != "" && err != nil {
		return failf(http.StatusBadRequest, "Failed to find any class that implements Connector for %s: %v", pipeline.ClassKey, err)
	}
	return nil
}

func verdicts(class string, v worker.Validation) validationReply {
	errs := map[string][]string{}
	for _, fault := range v.Faults {
		errs[fault.Key] = append(errs[fault.Key], fault.Message)
	}
	// Client overrides would swamp a form, and clients crash on an error without a definition.
	keys := slices.DeleteFunc(slices.Clone(v.Keys), func(key connector.Key) bool {
		_, given := v.Values[key.Name]
		return strings.Contains(key.Name, ".override.") && !given && errs[key.Name] == nil
	})
	for _, name := range slices.Sorted(maps.Keys(errs)) {
		if !slices.ContainsFunc(keys, func(key connector.Key) bool { return key.Name == name }) {
			keys = append(keys, connector.Key{Name: name, Type: connector.String})
		}
	}
	result := validationReply{Name: class, ErrorCount: len(v.Faults), Warnings: v.Warnings}
	for i, key := range keys {
		verdict := keyVerdict{Definition: define(key, i+1)}
		verdict.Value.Name, verdict.Value.Value, verdict.Value.Visible = key.Name, verdict.Definition.DefaultValue, true
		if value, given := v.Values[key.Name]; given {
			verdict.Value.Value = &value
		}
		verdict.Value.Recommended = append([]string{}, key.Choices...)
		verdict.Value.Errors = append([]string{}, errs[key.Name]...)
		result.Configs = append(result.Configs, verdict)
		if !slices.Contains(result.Groups, verdict.Definition.Group) {
			result.Groups = append(result.Groups, verdict.Definition.Group)
		}
	}
	return result
}
