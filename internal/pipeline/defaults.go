package pipeline

import (
	"strconv"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
)

// applySinkDefaults tells the sink which common keys the user has set, and lets it choose the
// defaults of the others. It must run before p reads those keys.
func applySinkDefaults(p *configparser.Parser, plugins connector.Plugins) {
	trial := p.Trial()
	trial.Host = p.Host
	given := func(name string) string {
		return trial.Section("", []connector.Key{{Name: name, Type: connector.String}}).String(name)
	}
	p.Host.DeadLetterTopic = given(DeadLetterTopicKey)
	p.Host.Chosen = connector.Choices{
		IDStrategy:     given(idStrategyKey) != "",
		VectorStrategy: given(vectorStrategyKey) != "",
		Collections:    given(collectionKey) != "" || given(collectionMapKey) != "",
		Deletes:        given(deleteKey) != "",
	}
	plugin, found := configparser.Lookup(plugins.Sinks, given(ClassKey))
	if found && plugin.Defaults != nil {
		p.Imply(defaultValues(plugin.Defaults(trial.Section("", plugin.Keys))))
	}
}

// defaultValues returns a sink's defaults by key.
func defaultValues(d connector.Defaults) map[string]string {
	values := map[string]string{}
	set := func(when bool, key, value string) {
		if when {
			values[key] = value
		}
	}
	set(d.KeyIDs, idStrategyKey, "KafkaIdStrategy")
	set(d.Deletes, deleteKey, "true")
	set(d.Collection != "", collectionKey, d.Collection)
	set(len(d.TopicCollections) > 0, collectionMapKey, strings.Join(d.TopicCollections, ","))
	set(d.ExistingCollections, connector.AutoCreate.Name, "false")
	set(d.BatchesInFlight > 0, poolSizeKey, strconv.Itoa(d.BatchesInFlight))
	set(d.SkipBadRecords, toleranceKey, "all")
	return values
}
