//go:build full

package bench

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"vecsink/record"
	"vecsink/test/testenv"
	"vecsink/test/workload"
)

// A load is a kind of backlog.
type load struct {
	workload.Shape
	records    int
	partitions int // 1 if unset
	deletes    int // percent of the records
	hotKeys    int // if set, all records have one of this many keys
	// copyTo, if set, gets the messages too.
	copyTo func([]testenv.Message)
}

// A topic holds a load, and knows what a store must end with.
type topic struct {
	load
	name     string
	kafka    *testenv.Kafka
	registry string
	// want has the seq of each object that is left, by UUID.
	want map[string]int
	// firstID and lastID are objects that no other record touches, unless the keys are hot.
	firstID, lastID string
}

func keyOf(n int) []byte { return fmt.Append(nil, "key-", n) }
func idOf(n int) string  { return record.NameUUID(keyOf(n)).String() }

// deleteDistance keeps a delete far behind its upsert. The Java connector lets a delete
// overtake a recent one, and its results would never be complete.
const deleteDistance = 5000

func newTopic(t testing.TB, l load) *topic {
	tp := &topic{load: l, name: testenv.UniqueName(t, "items"), kafka: testenv.RealKafka(t), want: map[string]int{}, firstID: idOf(0)}
	tp.kafka.CreateTopic(t, tp.name, max(1, l.partitions))
	t.Cleanup(func() {
		admin, err := sarama.NewClusterAdmin([]string{tp.kafka.Addr}, tp.kafka.Config())
		require.NoError(t, err)
		require.NoError(t, admin.DeleteTopic(tp.name))
		require.NoError(t, admin.Close())
	})
	registry := srfake.New()
	t.Cleanup(registry.Close)
	tp.registry = registry.URL()
	var schemaID int
	if schema, needed := l.Schema(); needed {
		var err error
		schemaID, _, err = registry.RegisterSchema(tp.name+"-value", schema)
		require.NoError(t, err)
	}

	random := rand.New(rand.NewPCG(1, 1))
	var messages []testenv.Message
	bytes, created, deleted := 0, 0, 0
	for seq := range l.records {
		if behind := 100*deleted < l.deletes*seq; behind && created-deleted > min(deleteDistance, l.records/8) && seq < l.records-1 && random.IntN(3) > 0 {
			deleted++
			delete(tp.want, idOf(deleted))
			messages = append(messages, testenv.Message{Key: keyOf(deleted)})
			continue
		}
		key := created
		created++
		if l.hotKeys > 0 {
			key = random.IntN(l.hotKeys)
		}
		tp.lastID = idOf(key)
		tp.want[tp.lastID] = seq
		messages = append(messages, testenv.Message{Key: keyOf(key), Value: l.Value(seq, schemaID)})
		bytes += len(messages[len(messages)-1].Value)
		if bytes > 100<<20 || seq == l.records-1 {
			tp.kafka.Produce(t, tp.name, messages...)
			if l.copyTo != nil {
				l.copyTo(messages)
			}
			messages, bytes = nil, 0
		}
	}
	return tp
}
