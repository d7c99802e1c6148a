//go:build full

package chaos

import (
	"encoding/json"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// outputPrefix starts the name of every collection, and of no topic but the Kafka sink's.
const outputPrefix = "Output"

// An outputTopic is the Kafka sink's store. It is on the broker that the connector reads from, so their faults are the same.
type outputTopic struct {
	broker
	r *rig
}

func openOutputTopic(r *rig) store { return outputTopic{r.broker, r} }

func (outputTopic) config() map[string]string {
	return map[string]string{"connector.class": "KafkaSinkConnector", "output.topic.partitions": "2"}
}

// acceptOnly does nothing, as the broker asks for no login.
func (outputTopic) acceptOnly(string) {}

func (s outputTopic) refuseWrites() (heal func()) { return s.refuseProduce(s.r.collection) }

// objects returns what a reader is left with: the last record of each key, unless that is a tombstone.
func (s outputTopic) objects() map[string]testenv.Object {
	objects := map[string]testenv.Object{}
	for _, message := range s.client().ReadAll(s.r.t, s.r.collection) {
		var laterChunk struct {
			ID string `json:"vecsink.id"`
		}
		id := idOf(string(message.Key)).String()
		if json.Unmarshal(message.Key, &laterChunk) == nil {
			id = laterChunk.ID
		}
		if message.Value == nil {
			delete(objects, id)
			continue
		}
		var fields map[string]any
		require.NoError(s.r.t, json.Unmarshal(message.Value, &fields))
		objects[id] = objectOf(fields, "vector")
	}
	return objects
}

// unfindable returns nothing, as a topic has no index that could lose an object.
func (outputTopic) unfindable() []string { return nil }
