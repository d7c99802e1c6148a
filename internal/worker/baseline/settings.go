package baseline

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/pipeline"
	"vecsink/internal/pipeline/joins"
)

// Settings are the parts of a config that decide stored objects. One that has its default is left
// out, so that a key which a later release adds counts as unchanged.
type Settings map[string]Setting

// A Setting is usually one key's value, under that key's name.
type Setting struct {
	Key    string           `json:"key"`
	Effect connector.Effect `json:"effect"`
	// Digest is the hash of the value in force, which may come from a config provider.
	Digest string `json:"digest"`
	// Text is the value for people, with references as they were typed.
	Text string `json:"text"`
	// Topics is set for a value that differs from topic to topic.
	Topics *ByTopic `json:"topics,omitempty"`
}

// ByTopic gives a value for each topic.
type ByTopic struct {
	Listed map[string]string `json:"listed,omitempty"`
	// Others is for the topics that are not listed. ${topic} stands for their name.
	Others string `json:"others,omitempty"`
}

func (t *ByTopic) of(topic string) string {
	if t == nil {
		return ""
	}
	if value, listed := t.Listed[topic]; listed {
		return value
	}
	return strings.ReplaceAll(t.Others, topicVariable, topic)
}

func (s Settings) digest() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		parts = append(parts, name, s[name].Digest)
	}
	return digest(parts...)
}

// Keys that every connector has, and whose effects depend on each other.
const (
	keyConverterKey   = "key.converter"
	valueConverterKey = "value.converter"
	collectionKey     = "collection.mapping"
	collectionMapKey  = "collection.topic.map"
	idStrategyKey     = "document.id.strategy"
	vectorStrategyKey = "vector.strategy"
	tenantMappingKey  = "tenant.mapping"
	transformsKey     = "transforms"

	topicVariable = "${topic}"
)

// A Source is a config that has been compiled without faults.
type Source struct {
	Parser *configparser.Parser
	// Sink is the one that was built with the parser.
	Sink connector.Capabilities
	// Keys are those that belong to no plugin.
	Keys []connector.Key
	// Converters holds the worker's, for a connector that names none.
	Converters []configparser.Built
	// References holds the values that came from config providers, as they were typed, by key.
	References map[string]string
}

// A Config is a connector config, reduced to what is checked against a baseline.
type Config struct {
	Settings Settings
	// Accepted lists the codes in [pipeline.AcceptKey].
	Accepted []string
	// Sink is the instance that writes to the store, without any wrapper.
	Sink connector.Capabilities
	// Store is a digest of the sink's addresses. Equal digests mean one store, but one store can have several.
	Store string
	// PassesLostRecords says that lost.records.policy is continue.
	PassesLostRecords bool
}

// A reader turns a Source into Settings.
type reader struct {
	Source
	common   connector.Config
	plugins  map[string]configparser.Built // by the key that names the class
	settings Settings
	// keyed says that IDs may come from records' keys.
	keyed bool
}

// Describe picks the settings out of a config.
func Describe(source Source) Config {
	r := reader{Source: source, common: source.Parser.Section("", source.Keys), plugins: map[string]configparser.Built{}, settings: Settings{}}
	for _, plugin := range slices.Concat(source.Converters, source.Parser.Built) {
		r.plugins[plugin.ClassKey] = plugin
	}
	r.keyed = source.Sink.Mapper != nil || r.plugins[idStrategyKey].Instance.(connector.IDStrategy).IdentifiesTombstones()
	vectors := connector.OnVectors
	if source.Parser.Host.Embeds {
		vectors = connector.OnChunks
	}

	r.add(r.values(r.common, source.Keys, connector.NoEffect)...)
	r.addCollections()
	r.addPlugin(pipeline.ClassKey, connector.OnCollections, connector.NoEffect)
	r.addPlugin(idStrategyKey, connector.OnIDs, connector.OnIDs)
	r.addPlugin(vectorStrategyKey, vectors, connector.OnContent)
	r.addPlugin(valueConverterKey, connector.OnContent, connector.OnContent)
	r.addKeyConverter()
	r.addJoins()
	r.addTransforms()
	return Config{Settings: r.settings, Accepted: r.common.List(pipeline.AcceptKey), Sink: source.Sink, Store: r.storeDigest(), PassesLostRecords: r.common.String(pipeline.LostRecordsKey) == "continue"}
}

func (r *reader) storeDigest() string {
	sink := r.plugins[pipeline.ClassKey]
	parts := []string{r.class(sink, connector.NoEffect).inForce}
	for _, key := range sink.Keys {
		if key.Type != connector.Password && (key.Address || key.Affects == connector.OnCollections) {
			parts = append(parts, sink.Config.String(key.Name))
		}
	}
	return digest(parts...)
}

// A value is one key's value, with its effect on stored objects.
type value struct {
	key            connector.Key
	name           string // with its prefix
	effect         connector.Effect
	inForce, shown string
}

// values returns the values that have an effect and differ from their default. fallback is the effect of keys that declare none.
func (r *reader) values(config connector.Config, keys []connector.Key, fallback connector.Effect) []value {
	var values []value
	for _, key := range keys {
		v := value{key: key, name: config.Prefix + key.Name, effect: cmp.Or(key.Affects, fallback), inForce: config.String(key.Name)}
		if v.effect == connector.NoEffect || key.Type == connector.Password || key.Address && key.Affects == "" {
			continue
		}
		if key.Effective != nil {
			v.inForce = key.Effective(config)
		}
		if key.Type == connector.List {
			v.inForce = strings.Join(connector.SplitList(v.inForce), ",")
		}
		if v.inForce != key.Default {
			v.shown = cmp.Or(r.References[v.name], v.inForce)
			values = append(values, v)
		}
	}
	return values
}

func (r *reader) add(values ...value) {
	for _, v := range values {
		setting := newSetting(v.name, v.effect, v.inForce, v.shown)
		if v.key.ListsTopics {
			setting.Topics = &ByTopic{Listed: map[string]string{}}
			for _, topic := range connector.SplitList(v.inForce) {
				setting.Topics.Listed[topic] = "listed"
			}
		}
		r.settings[v.name] = setting
	}
}

func newSetting(key string, effect connector.Effect, inForce, shown string) Setting {
	const maxShown = 200
	if len(shown) > maxShown {
		shown = strings.ToValidUTF8(shown[:maxShown], "") + "… " + digest(shown)[:codeLength]
	}
	return Setting{Key: key, Effect: effect, Digest: digest(inForce), Text: shown}
}

func (r *reader) class(plugin configparser.Built, effect connector.Effect) value {
	class := configparser.SimpleName(plugin.Class)
	return value{name: plugin.ClassKey, effect: effect, inForce: class, shown: cmp.Or(r.References[plugin.ClassKey], class)}
}

func (r *reader) addPlugin(classKey string, ofClass, ofKeys connector.Effect) {
	plugin := r.plugins[classKey]
	r.add(r.class(plugin, ofClass))
	r.add(r.values(plugin.Config, plugin.Keys, ofKeys)...)
}

// addKeyConverter gives the converter the effect of whatever reads keys.
func (r *reader) addKeyConverter() {
	effect := connector.NoEffect
	switch {
	case r.keyed:
		effect = connector.OnIDs
	case r.common.Has(transformsKey):
		effect = connector.OnContent
	}
	plugin := r.plugins[keyConverterKey]
	r.add(r.class(plugin, effect))
	for _, v := range r.values(plugin.Config, plugin.Keys, connector.OnContent) {
		v.effect = effect
		r.add(v)
	}
}

// addJoins adds each join's keys, and the converters that it names.
func (r *reader) addJoins() {
	for _, name := range r.common.List(joins.ListKey) {
		prefix := joins.Prefix(name)
		r.add(r.values(r.Parser.Section(prefix, joins.Keys), joins.Keys, connector.NoEffect)...)
		for _, key := range []string{prefix + keyConverterKey, prefix + valueConverterKey} {
			if _, named := r.plugins[key]; named {
				r.addPlugin(key, connector.OnContent, connector.OnContent)
			}
		}
	}
}

// addCollections makes one setting of the two keys, as either can say the same.
func (r *reader) addCollections() {
	topics := &ByTopic{Listed: map[string]string{}, Others: r.common.String(collectionKey)}
	for _, pair := range r.common.List(collectionMapKey) {
		topic, collection, _ := strings.Cut(pair, ":")
		topics.Listed[strings.TrimSpace(topic)] = strings.TrimSpace(collection)
	}
	key, shown := collectionKey, cmp.Or(r.References[collectionKey], topics.Others)
	pairs := r.common.String(collectionMapKey)
	if pairs != "" {
		key, shown = collectionMapKey, cmp.Or(r.References[collectionMapKey], pairs)+", otherwise "+shown
	}
	setting := newSetting(key, connector.OnCollections, pairs+" "+topics.Others, shown)
	setting.Topics = topics
	r.settings[collectionKey] = setting
}
