//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// takeOver starts the connector at offset 1 with no metadata, as Java commits them.
func (s *stream) takeOver(extra ...keys) {
	s.expect(http.StatusCreated, http.MethodPost, "/connectors", map[string]any{"name": s.name, "config": s.config(byKey, merged(extra...)), "initial_state": "STOPPED"})
	s.expect(http.StatusOK, http.MethodPatch, s.path("/offsets"),
		fmt.Sprintf(`{"offsets": [{"partition": {"kafka_topic": %q, "kafka_partition": 0}, "offset": {"kafka_offset": 1}}]}`, s.name))
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
}

func TestFullAnExpiredMarkerIsNoLostRecord(t *testing.T) {
	// Each case starts with a record at offset 0 that Java has read, so its offset is 1.
	committed := func(s *stream, key string) {
		producer := transactionalProducer(s.t, s)
		producer.transact(key, producer.CommitTxn)
	}
	t.Run("in an empty partition", func(t *testing.T) {
		s := realStream(t)
		committed(s, "read")
		s.expireFirstTwo()
		s.takeOver()
		testenv.Eventually(t, waitTimeout, func() error {
			if s.committed() != 2 {
				return fmt.Errorf("the offset has not passed the marker: %+v", s.status(s.name))
			}
			return nil
		})
		requireObjects(t, map[string]props{"new": {}}, s.settle(kv("new", `{}`)))
	})
	t.Run("before newer records, which auto.offset.reset must not skip", func(t *testing.T) {
		s := realStream(t)
		committed(s, "read")
		s.expireFirstTwo()
		committed(s, "new")
		s.takeOver(keys{"consumer.override.auto.offset.reset": "latest"})
		requireObjects(t, map[string]props{"new": {"n": 1.0}}, s.settle())
	})
	t.Run("but one plain record is", func(t *testing.T) {
		s := realStream(t)
		s.produce(kv("read", `{}`), kv("lost", `{}`))
		s.expireFirstTwo()
		s.takeOver()
		s.awaitTasks(s.name, "FAILED", "offsets 1 to 1 of topic .* were removed")
	})
	t.Run("and so is one of a transaction", func(t *testing.T) {
		s := realStream(t)
		producer := transactionalProducer(t, s)
		producer.transact("read", func() error {
			_, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: s.name, Key: sarama.StringEncoder("lost"), Value: sarama.StringEncoder(`{}`)})
			require.NoError(t, err)
			return producer.CommitTxn()
		})
		s.expireFirstTwo()
		s.takeOver()
		s.awaitTasks(s.name, "FAILED", "offsets 1 to 1 of topic .* were removed")
	})
}

// expireFirstTwo removes offsets 0 and 1 once they exist, as a broker writes a marker after it has answered the commit.
func (s *stream) expireFirstTwo() {
	s.administer(func(admin sarama.ClusterAdmin) error {
		testenv.Eventually(s.t, waitTimeout, func() error { return admin.DeleteRecords(s.name, map[int32]int64{0: 2}) })
		return nil
	})
}
