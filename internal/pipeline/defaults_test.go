package pipeline

import (
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
)

func TestASinkLearnsTheUsersChoicesAndItsDefaultsYieldToThem(t *testing.T) {
	p := configparser.New(map[string]string{
		ClassKey: "Sink", "delete.enabled": "false", "collection.topic.map": "a:b", "vector.strategy": " ", DeadLetterTopicKey: "dead",
	})
	sink := connector.Plugin[connector.Sink]{Class: "Sink", Defaults: func(config connector.Config) connector.Defaults {
		require.Equal(t, connector.Choices{Deletes: true, Collections: true}, config.Host.Chosen)
		require.Equal(t, "dead", config.Host.DeadLetterTopic)
		return connector.Defaults{
			KeyIDs: true, Deletes: true, Collection: "items", TopicCollections: []string{"x:y"}, ExistingCollections: true, BatchesInFlight: 7, SkipBadRecords: true,
		}
	}}
	applySinkDefaults(p, connector.Plugins{Sinks: []connector.Plugin[connector.Sink]{sink}})

	keys := []connector.Key{connector.AutoCreate}
	for _, group := range KeyGroups {
		keys = append(keys, group.Keys...)
	}
	config := p.Section("", keys)
	for key, want := range map[string]string{
		"document.id.strategy": "KafkaIdStrategy", "delete.enabled": "false", "collection.mapping": "items", "collection.topic.map": "a:b",
		"collection.auto.create": "false", "pool.size": "7", "errors.tolerance": "all",
	} {
		require.Equal(t, want, config.String(key), key)
	}
	require.Empty(t, defaultValues(connector.Defaults{}))
}
