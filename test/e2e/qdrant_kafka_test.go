package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/test/embeddingtest"
	"vecsink/test/qdranttest"
	"vecsink/test/testenv"
)

// A relay is a worker whose connectors write topics and Qdrant collections.
type relay struct {
	*worker
	kafka  *testenv.Kafka
	qdrant *qdranttest.Server
}

func newRelay(t *testing.T) *relay {
	t.Helper()
	t.Parallel()
	kafka := testenv.Broker(t)
	return &relay{worker: startWorker(t, kafka), kafka: kafka, qdrant: qdranttest.Start(t)}
}

func (r *relay) connect(name string, layers ...keys) {
	r.t.Helper()
	r.expect(http.StatusCreated, http.MethodPut, "/connectors/"+name+"/config", merged(layers...))
}

// collection returns a new collection's name, and the keys that lead to it.
func (r *relay) collection() (string, keys) {
	name := fmt.Sprintf("e2e_%x", rand.Uint64())
	r.qdrant.Drop(r.t, name)
	return name, merged(r.qdrant.Config(), keys{"qdrant.collection.name": name})
}

// drain returns once the connector has committed the whole topic.
func (r *relay) drain(name, topic string) {
	r.t.Helper()
	testenv.Eventually(r.t, waitTimeout, func() error {
		status := r.status(name)
		for _, task := range status.Tasks {
			require.NotEqual(r.t, "FAILED", task.State, task.Trace)
		}
		if lag := r.kafka.Lag(r.t, "connect-"+name, topic); lag > 0 {
			return fmt.Errorf("the lag of %s is %d; status: %+v", name, lag, status)
		}
		return nil
	})
}

// example reads a connector's file, with or without its name around the config.
func (r *relay) example(file string) keys {
	text, err := os.ReadFile("../../examples/" + file)
	require.NoError(r.t, err)
	if named := decode[struct{ Config keys }](r.t, string(text)); named.Config != nil {
		return named.Config
	}
	return decode[keys](r.t, string(text))
}

func TestTheBookCatalogueReachesQdrantThroughATopic(t *testing.T) {
	r, service := newRelay(t), embeddingtest.Start(t, embeddingtest.Options{})
	books, toQdrant := r.collection()
	r.connect("books-embed", r.example("books-qdrant/embed.json"), service.Config("openai"))
	r.connect("books-qdrant", r.example("books-qdrant/qdrant.json"), toQdrant)
	command := func(args ...string) string {
		output, err := exec.Command(testenv.Binary(t), args...).CombinedOutput()
		require.NoError(t, err, string(output))
		return string(output)
	}
	settle := func() map[string]qdranttest.Point {
		r.drain("books-embed", "books")
		r.drain("books-qdrant", "books.embedded")
		return r.qdrant.Points(t, books)
	}
	send := func(file string) map[string]qdranttest.Point {
		command("produce", "--bootstrap-server", r.kafka.Addr, "--topic", "books", "--key", "shelfmark", "../../examples/books/"+file)
		return settle()
	}

	catalogue := send("books.csv")
	require.Len(t, service.Texts(), len(catalogue))
	whale := catalogue[idOf("00101")]
	require.Equal(t, "Moby-Dick", whale.Payload["title"])
	require.Equal(t, "00101", whale.Payload["kafka_key"])
	require.InDeltaSlice(t, embeddingtest.Vector(whale.Payload["chunk_text"].(string), embeddingtest.DefaultDimensions), whale.Vectors[""], 1e-6)

	later := send("arrivals.csv")
	require.Len(t, later, len(catalogue)+2)
	require.Len(t, service.Texts(), len(later), "a new price embeds nothing")
	require.NotEqual(t, whale.Payload["price"], later[idOf("00101")].Payload["price"])
	query := later[idOf("00121")].Payload["summary"].(string)
	require.Contains(t, command("search", "--url", r.url, "books-qdrant", query, "--embed-with", "books-embed", "--limit", "1"), "The War of the Worlds")
	require.Contains(t, command("search", "--url", r.url, "books-embed", query, "--limit", "1"), "The War of the Worlds")

	r.kafka.Produce(t, "books", tombstone("00121"))
	require.NotContains(t, settle(), idOf("00121"))
}

func TestATopicInBetweenGivesTheSamePointsAsADirectConnector(t *testing.T) {
	r, service := newRelay(t), embeddingtest.Start(t, embeddingtest.Options{})
	r.kafka.CreateTopic(t, "articles", 2)
	articles := keys{"topics": "articles", "key.converter": "JsonConverter", "document.id.keep.uuid": "true"}
	embedding := merged(service.Config("openai"), keys{"vector.strategy": "EmbeddingVectorStrategy", "embedding.fields": "body", "chunk.size": "24", "chunk.overlap": "0"})
	direct, toDirect := r.collection()
	relayed, toRelayed := r.collection()
	r.connect("direct", articles, embedding, byKey, toDirect)
	r.connect("embed", articles, embedding, keys{"connector.class": "KafkaSinkConnector", "collection.mapping": "embedded", "output.topic.partitions": "3"})
	r.connect("copy", articles, keys{"connector.class": "KafkaSinkConnector", "topics": "embedded", "collection.mapping": "copied", "key.converter": "StringConverter"})
	r.connect("relayed", articles, byKey, vectorInField, toRelayed, keys{"topics": "copied", "key.converter": "StringConverter"})

	random := rand.New(rand.NewPCG(5, 5))
	articleKeys := []string{`{"shop": "north", "id": 1}`, `7`, `"text"`, `"5c56c793-69f3-4fbf-87e6-c4bf54c28c26"`}
	exists := map[string]bool{}
	for round := range 3 {
		var messages []testenv.Message
		for i := range 12 {
			key, body := articleKeys[random.IntN(len(articleKeys))], ""
			for range random.IntN(5) {
				body += fmt.Sprintf(`Part %d is on what a reader may want to know of it.\n\n`, random.IntN(9))
			}
			switch random.IntN(6) {
			case 0:
				messages, exists[key] = append(messages, tombstone(key)), false
				continue
			case 1:
				if exists[key] {
					body = unavailable
				}
			}
			exists[key] = true
			messages = append(messages, kv(key, fmt.Sprintf(`{"body": "%s", "views": %d, "price": 2.0}`, body, 100*round+i)))
		}
		r.kafka.Produce(t, "articles", messages...)
		for _, step := range [][2]string{{"direct", "articles"}, {"embed", "articles"}, {"copy", "embedded"}, {"relayed", "copied"}} {
			r.drain(step[0], step[1])
		}
		want, got := r.qdrant.Points(t, direct), r.qdrant.Points(t, relayed)
		require.Greater(t, len(want), len(articleKeys), "some documents have several chunks")
		require.Len(t, got, len(want))
		for id, point := range want {
			require.Equal(t, point.Payload, got[id].Payload)
			require.Len(t, got[id].Vectors, len(point.Vectors))
			for name, vector := range point.Vectors { // a vector that is read back and written again is scaled twice
				require.InDeltaSlice(t, vector, got[id].Vectors[name], 1e-6)
			}
		}
	}
}

func TestTheKafkaSinkKeepsEveryRecordOfAKeyInOrder(t *testing.T) {
	r := newRelay(t)
	var messages []testenv.Message
	want := map[string][]string{}
	for i := range 3000 {
		key, value := fmt.Sprint("k", i%7), fmt.Sprintf(`{"id":%d}`, i)
		messages = append(messages, kv(key, value))
		if i%10 == 0 {
			messages[i], value = tombstone(key), ""
		}
		want[key] = append(want[key], value)
	}
	r.kafka.Produce(t, "in", messages...)
	for _, strategy := range []string{"NoIdStrategy", "FieldIdStrategy", "KafkaIdStrategy"} {
		r.connect(strategy, keys{
			"connector.class": "KafkaSinkConnector", "topics": "in", "collection.mapping": strategy,
			"document.id.strategy": strategy, "output.topic.partitions": "3", "batch.size": "50", "pool.size": "4",
		})
		r.drain(strategy, "in")
		got := map[string][]string{}
		for _, m := range r.kafka.ReadAll(t, strategy) {
			got[string(m.Key)] = append(got[string(m.Key)], string(m.Value))
		}
		require.Equal(t, want, got, strategy)
	}
	for _, topic := range []string{"in", "vecsink-configs"} {
		answer := r.expect(http.StatusBadRequest, http.MethodPut, "/connectors/loop/config", keys{"connector.class": "KafkaSinkConnector", "topics": "in", "collection.mapping": topic})
		require.Contains(t, answer, "collection.mapping")
	}
}

func TestATopicBetweenStepsKeepsItsPartitionsOrder(t *testing.T) {
	r := newRelay(t)
	r.kafka.CreateTopic(t, "in", 1)
	var messages []testenv.Message
	var want, got []string
	for i := range 1000 {
		want = append(want, fmt.Sprint("k", i))
		messages = append(messages, kv(want[i], `{}`))
	}
	r.kafka.Produce(t, "in", messages...)
	r.connect("step", keys{"connector.class": "KafkaSinkConnector", "topics": "in", "collection.mapping": "out", "output.topic.partitions": "1", "vector.strategy": "NoVectorStrategy"})
	r.drain("step", "in")
	for _, m := range r.kafka.ReadAll(t, "out") {
		got = append(got, string(m.Key))
	}
	require.Equal(t, want, got)
}

func TestTheQdrantAndKafkaExamples(t *testing.T) {
	r := newRelay(t)
	items, toItems := r.collection()
	points, _ := r.collection()
	tolerant := keys{"errors.tolerance": "all", "errors.deadletterqueue.topic.name": "dead"}
	r.connect("items", r.example("qdrant-sink.json"), toItems, tolerant)
	r.connect("points", r.example("qdrant-points-sink.json"), r.qdrant.Config())
	r.connect("stamp", r.example("kafka-sink.json"))

	r.kafka.Produce(t, "test", kv("k1", `{"v":1,"vector":[1,0]}`), kv("k1", `{"v":2,"vector":[0,1]}`), kv("k2", `{"v":1}`), tombstone("k2"),
		tombstone("k3"), kv("k3", `{"v":9}`), kv("short", `{"vector":[1]}`))
	r.drain("items", "test")
	require.Equal(t, map[string]qdranttest.Point{
		idOf("k1"): {Payload: props{"v": int64(2), "kafka_key": "k1"}, Vectors: props{"": []float32{0, 1}}},
		idOf("k3"): {Payload: props{"v": int64(9), "kafka_key": "k3"}, Vectors: props{}},
	}, r.qdrant.Points(t, items))
	require.Len(t, r.kafka.ReadAll(t, "dead"), 1)

	point := func(rest string) string { return `{"collection_name":"` + points + `",` + rest + `}` }
	r.kafka.Produce(t, "points", kv("", point(`"id":1,"vector":[1,0]`)), kv("", point(`"id":1,"vector":[0,1],"payload":{"n":2}`)),
		kv("", point(`"id":2,"vector":[1,0]`)), tombstone(point(`"id":2`)))
	r.drain("points", "points")
	require.Equal(t, map[string]qdranttest.Point{"1": {Payload: props{"n": int64(2)}, Vectors: props{"": []float32{0, 1}}}}, r.qdrant.Points(t, points))

	r.drain("stamp", "test")
	stamped := r.kafka.ReadAll(t, "test.stamped")
	require.Len(t, stamped, 7)
	first := stamped[slices.IndexFunc(stamped, func(m *sarama.ConsumerMessage) bool { return string(m.Key) == "k1" })]
	require.Equal(t, fmt.Sprintf(`{"v":1,"vector":[1,0],"received":%d}`, first.Timestamp.UnixMilli()), string(first.Value))
}
