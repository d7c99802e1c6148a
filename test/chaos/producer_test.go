//go:build full

package chaos

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"

	"vecsink/internal/sandbox"
	"vecsink/test/embeddingtest"
	"vecsink/test/testenv"
)

const (
	firstPartitions = 3
	// unchanged is Debezium's placeholder for a column that keeps its value.
	unchanged = "__debezium_unavailable_value"

	// Records go through schema IDs 1 to schemaCount, so that the registry is needed all along.
	schemaCount = 200
	// misfitSchema is valid Avro that the collection cannot hold.
	misfitSchema = schemaCount + 1
)

type row struct {
	Version int32     `avro:"version"`
	Body    string    `avro:"body"`
	Point   []float32 `avro:"point"` // the object's vector, unless the connector embeds
}

func newRow(version int32, body string) row { return row{version, body, vectorOf(version, body)} }

func vectorOf(version int32, body string) []float32 {
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, version, body)
	return embeddingtest.Vector(strconv.FormatUint(hash.Sum64(), 10), dimensions)
}

func schemaText(id int, versionType string) string {
	return fmt.Sprintf(`{"type": "record", "name": "Row%d", "fields": [{"name": "version", "type": %q}, {"name": "body", "type": "string"},
		{"name": "point", "type": {"type": "array", "items": "float"}}]}`, id, versionType)
}

var rowSchema = avro.MustParse(schemaText(0, "int"))

// A misfit is a value for a row's version that gets past the converter, and that a sink must refuse.
type misfit struct {
	avroType string
	version  any
}

var (
	textForNumber = misfit{"string", "many"}
	notANumber    = misfit{"double", math.NaN()} // JSON has no way to write it
)

func (m misfit) encode() []byte {
	payload, err := avro.MustParse(schemaText(misfitSchema, m.avroType)).Encode(map[string]any{"version": m.version, "body": "text", "point": vectorOf(0, "text")})
	if err != nil {
		panic(err)
	}
	return frame(misfitSchema, payload)
}

func registerSchemas(registry *sandbox.Registry, topic string, m misfit) {
	subject := topic + "-value"
	for id := 1; id <= schemaCount; id++ {
		registry.SeedSchema(subject, id, id, sr.Schema{Schema: schemaText(id, "int")})
	}
	registry.SeedSchema(subject, misfitSchema, misfitSchema, sr.Schema{Schema: schemaText(misfitSchema, m.avroType)})
}

func frame(schema int, payload []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(schema)), payload...)
}

func (r row) encode() []byte {
	payload, err := rowSchema.Encode(r)
	if err != nil {
		panic(err)
	}
	return frame(1+int(r.Version)/15%schemaCount, payload)
}

// A producer writes a seeded stream of changes. Some fail or come twice: the log says what was written.
type producer struct {
	sarama.SyncProducer
	topic      string
	misfit     []byte
	partitions atomic.Int32
	done       chan struct{}
	running    sync.WaitGroup
	stop       func()
	probes     int

	// These belong to the running goroutine.
	random *rand.Rand
	count  int32
	homes  map[string]int32 // a key stays in its partition when more are added
	bodies map[string]string
}

func newProducer(r *rig) *producer {
	p := &producer{
		SyncProducer: openProducer(r.t, r.kafka), topic: r.topic(), misfit: r.kind.misfit.encode(), done: make(chan struct{}),
		random: rand.New(rand.NewPCG(r.seed, 1)), homes: map[string]int32{}, bodies: map[string]string{},
	}
	p.partitions.Store(firstPartitions)
	p.stop = sync.OnceFunc(func() {
		close(p.done)
		p.running.Wait()
	})
	r.t.Cleanup(p.stop)
	return p
}

func openProducer(t *testing.T, kafka *testenv.Kafka) sarama.SyncProducer {
	config := kafka.Config()
	config.Producer.Return.Successes = true
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Metadata.RefreshFrequency = time.Second
	producer, err := sarama.NewSyncProducer([]string{kafka.Addr}, config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = producer.Close() })
	return producer
}

func (p *producer) start() {
	const burst, pause = 6, 300 * time.Millisecond
	p.running.Go(func() {
		for {
			messages := make([]*sarama.ProducerMessage, burst)
			for i := range messages {
				messages[i] = p.next()
			}
			if p.SendMessages(messages) != nil {
				clear(p.bodies) // the log may lack them, so no later record may leave its body out
			}
			select {
			case <-time.After(pause):
			case <-p.done:
				return
			}
		}
	})
}

// next changes one of a few keys. They drift, so that each is soon left for good, and no later
// change hides one that went wrong.
func (p *producer) next() *sarama.ProducerMessage {
	p.count++
	key := fmt.Sprint("k", p.count/4+p.random.Int32N(8))
	if _, known := p.homes[key]; !known {
		p.homes[key] = p.random.Int32N(1<<20) % p.partitions.Load()
	}
	m := &sarama.ProducerMessage{Topic: p.topic, Partition: p.homes[key], Key: sarama.StringEncoder(key)}
	body, exists := p.bodies[key]
	switch n := p.random.IntN(100); {
	case n < 25:
		delete(p.bodies, key)
		return m
	case n < 29:
		delete(p.bodies, key) // a bad record may change the body, so the next must carry it
		m.Value = sarama.StringEncoder("not Avro")
		return m
	case n < 33:
		delete(p.bodies, key)
		m.Value = sarama.ByteEncoder(p.misfit)
		return m
	case n < 43 && exists:
		body = unchanged
	case n < 53 && exists:
	default:
		paragraphs := make([]string, 1+p.random.IntN(4))
		for i := range paragraphs {
			// No word comes twice. Many chunks with one vector would make even a sound HNSW index miss objects.
			paragraphs[i] = fmt.Sprintf("First%[1]dv%[2]d second%[1]dv%[2]d third%[1]dv%[2]d last%[1]dv%[2]d.", i, p.count)
		}
		body = strings.Join(paragraphs, "\n\n")
		p.bodies[key] = body
	}
	m.Value = sarama.ByteEncoder(newRow(p.count, body).encode())
	return m
}

// probe writes a new key to each partition, which probeKeys then names.
func (p *producer) probe() error {
	p.probes++
	var messages []*sarama.ProducerMessage
	for partition, key := range p.probeKeys() {
		messages = append(messages, &sarama.ProducerMessage{Topic: p.topic, Partition: int32(partition), Key: sarama.StringEncoder(key), Value: sarama.ByteEncoder(newRow(0, key).encode())})
	}
	return p.SendMessages(messages)
}

func (p *producer) probeKeys() (keys []string) {
	for partition := range p.partitions.Load() {
		keys = append(keys, fmt.Sprintf("probe %d in %d", p.probes, partition))
	}
	return keys
}
