package baseline

import (
	"slices"
	"strings"
	"unicode"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/pipeline"
	"vecsink/internal/pipeline/traits"
)

// A chain lists the transforms' values that have one effect, in order. It leaves out the
// transforms' aliases, so that renaming one is no change.
type chain struct{ inForce, shown []string }

func (c *chain) add(values ...value) {
	for _, v := range values {
		label := ""
		if v.key.Name != "" {
			label = v.key.Name + "="
		}
		c.inForce, c.shown = append(c.inForce, label+v.inForce), append(c.shown, label+v.shown)
	}
}

// routingSetting names the chain of the transforms that choose collections.
const routingSetting = transformsKey + "/" + string(connector.OnCollections)

// addTransforms makes one setting of all the transforms, and one of those that have each other effect.
func (r *reader) addTransforms() {
	chains := map[connector.Effect]*chain{}
	add := func(effect connector.Effect, values ...value) {
		if chains[effect] == nil {
			chains[effect] = &chain{}
		}
		chains[effect].add(values...)
	}
	fields := r.addressFields()
	for _, alias := range r.common.List(transformsKey) {
		plugin, values := r.transform(alias)
		add(connector.OnContent, values...)
		effects := r.effectsOf(plugin)
		for _, effect := range effects {
			add(effect, deciding(effect, plugin, values)...)
		}
		if effects != nil {
			continue
		}
		// What a transform does to a field cannot be told from outside, so any transform that names the field counts.
		for _, v := range values[1:] {
			for _, item := range v.items() {
				for _, word := range words(item.inForce) {
					if effect, decides := fields[word]; decides {
						add(effect, values[0], item)
					}
				}
			}
		}
	}
	for effect, c := range chains {
		r.settings[transformsKey+"/"+string(effect)] = newSetting(transformsKey, effect, digest(c.inForce...), strings.Join(c.shown, " "))
	}
}

// transform returns the class as the first value, and the predicate's values after the transform's own.
func (r *reader) transform(alias string) (configparser.Built, []value) {
	describe := func(plugin configparser.Built) []value {
		return append([]value{r.class(plugin, connector.OnContent)}, r.values(plugin.Config, plugin.Keys, connector.OnContent)...)
	}
	prefix := transformsKey + "." + alias + "."
	plugin, own := r.plugins[prefix+"type"], r.Parser.Section(prefix, pipeline.TransformKeys)
	values := describe(plugin)
	if own.Has("predicate") {
		condition := "if"
		if own.Bool("negate") {
			condition = "unless"
		}
		values = append(values, value{inForce: condition, shown: condition})
		values = append(values, describe(r.plugins["predicates."+own.String("predicate")+".type"])...)
	}
	return plugin, values
}

// effectsOf returns what a transform decides besides content.
func (r *reader) effectsOf(plugin configparser.Built) (effects []connector.Effect) {
	if r.keyed && rekeys(plugin) {
		effects = append(effects, connector.OnIDs)
	}
	if !traits.Routes(plugin.Instance) {
		return effects
	}
	if r.common.Has(collectionMapKey) || strings.Contains(r.common.String(collectionKey), topicVariable) {
		effects = append(effects, connector.OnCollections)
	}
	if strings.Contains(r.common.String(tenantMappingKey), topicVariable) {
		effects = append(effects, connector.OnTenants)
	}
	return effects
}

// keysDeciding returns those of a plugin's keys that declare the effect, or all if none does.
func keysDeciding(effect connector.Effect, plugin configparser.Built) []connector.Key {
	declared := slices.DeleteFunc(slices.Clone(plugin.Keys), func(key connector.Key) bool { return key.Affects != effect })
	if len(declared) == 0 {
		return plugin.Keys
	}
	return declared
}

// deciding leaves out the values of a transform's own keys that do not have the effect.
func deciding(effect connector.Effect, plugin configparser.Built, values []value) []value {
	keys := keysDeciding(effect, plugin)
	return slices.DeleteFunc(slices.Clone(values), func(v value) bool {
		own := v.key.Name != "" && strings.HasPrefix(v.name, plugin.Config.Prefix)
		return own && !slices.ContainsFunc(keys, func(key connector.Key) bool { return key.Name == v.key.Name })
	})
}

func rekeys(plugin configparser.Built) bool {
	return traits.Rekeys(plugin.Instance)
}

// addressFields returns the words in the names of the fields and headers that IDs and tenants come from.
func (r *reader) addressFields() map[string]connector.Effect {
	fields := map[string]connector.Effect{}
	note := func(effect connector.Effect, config connector.Config, keys []connector.Key) {
		for _, key := range keys {
			if key.Choices == nil && (key.Type == connector.String || key.Type == connector.List) {
				for _, word := range words(config.String(key.Name)) {
					fields[word] = effect
				}
			}
		}
	}
	note(connector.OnTenants, r.common, slices.DeleteFunc(slices.Clone(r.Keys), func(key connector.Key) bool {
		return key.Affects != connector.OnTenants || key.Name == tenantMappingKey
	}))
	for _, plugin := range r.plugins {
		keysFromValue := r.keyed && rekeys(plugin) && !strings.HasSuffix(plugin.Class, "$Key")
		if keysFromValue {
			note(connector.OnIDs, plugin.Config, keysDeciding(connector.OnIDs, plugin))
		}
	}
	note(connector.OnIDs, r.plugins[idStrategyKey].Config, r.plugins[idStrategyKey].Keys)
	return fields
}

// items splits a list, so that a change to one field's item does not count for the others.
func (v value) items() []value {
	if v.key.Type != connector.List {
		return []value{v}
	}
	var items []value
	for _, text := range connector.SplitList(v.inForce) {
		item := v
		item.inForce = text
		if v.shown == v.inForce {
			item.shown = text
		}
		items = append(items, item)
	}
	return items
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) })
}
