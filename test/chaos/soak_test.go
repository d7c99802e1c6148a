//go:build full

package chaos

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	pb "github.com/weaviate/weaviate/grpc/generated/protocol/v1"
	"google.golang.org/grpc"

	"vecsink/internal/sandbox"
	"vecsink/test/testenv"
)

var (
	soakTime    = flag.Duration("soak-time", 30*time.Minute, "how long the soak lasts")
	soakRecords = flag.Int("soak-records", 10_000_000, "how many records the soak streams")
)

// A versionStore speaks Weaviate's protocol, and keeps only each object's version.
type versionStore struct {
	pb.UnimplementedWeaviateServer
	mu       sync.Mutex
	versions map[uuid.UUID]int32
}

func (s *versionStore) BatchObjects(_ context.Context, request *pb.BatchObjectsRequest) (*pb.BatchObjectsReply, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range request.GetObjects() {
		s.versions[uuid.MustParse(o.GetUuid())] = int32(o.GetProperties().GetNonRefProperties().GetFields()["version"].GetNumberValue())
	}
	return &pb.BatchObjectsReply{}, nil
}

func (s *versionStore) BatchDelete(_ context.Context, request *pb.BatchDeleteRequest) (*pb.BatchDeleteReply, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range request.GetFilters().GetValueTextArray().GetValues() {
		delete(s.versions, uuid.MustParse(id))
	}
	return &pb.BatchDeleteReply{}, nil
}

func (*versionStore) Search(_ context.Context, request *pb.SearchRequest) (*pb.SearchReply, error) {
	return testenv.AddressCheckReply(request), nil
}

func (s *versionStore) serve(t *testing.T) (restURL, grpcAddress string) {
	rest := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !testenv.ServeAddressCheck(w, r) {
			_, _ = io.WriteString(w, `{"class": "Items", "properties": [{"name": "version", "dataType": ["int"]}]}`)
		}
	}))
	t.Cleanup(rest.Close)
	listener, err := sandbox.Listen("the store", 0)
	require.NoError(t, err)
	server := grpc.NewServer()
	pb.RegisterWeaviateServer(server, s)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return rest.URL, listener.Addr().String()
}

// The gauges that must stay flat, with how much the soak's last third may exceed its first.
var gauges = []struct {
	name          string
	factor, slack float64
}{
	{"process_resident_memory_bytes", 1.2, 0},
	{"go_goroutines", 1, 5},
	{"process_open_fds", 1, 2},
}

func gauge(t *testing.T, metrics []byte, name string) float64 {
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(metrics)
	require.NotNil(t, match, name)
	value, err := strconv.ParseFloat(string(match[1]), 64)
	require.NoError(t, err)
	return value
}

// TestSoak streams at a steady rate through one worker, whose tasks are restarted or cut off now and then.
func TestSoak(t *testing.T) {
	const partitions, tick, samples, faultEvery = 4, 250 * time.Millisecond, 180, 45 * time.Second
	const items = stream("items")
	topic, deadTopic, route := items.topic(), items.deadTopic(), items.route()
	kafka, store := testenv.Broker(t), &versionStore{versions: map[uuid.UUID]int32{}}
	kafka.CreateTopic(t, topic, partitions)
	restURL, grpcAddress := store.serve(t)
	storeNet := startProxy(t, grpcAddress)
	w := launch(t, testenv.PlainBinary(t), t.TempDir(), kafka.Addr)
	w.MustCall(http.MethodPut, route+"/config", map[string]string{
		"connector.class": "WeaviateSinkConnector", "topics": topic, "tasks.max": "2", "weaviate.connection.url": restURL, "weaviate.grpc.url": storeNet.Addr,
		"document.id.strategy": "KafkaIdStrategy", "delete.enabled": "true", "errors.tolerance": "all", "errors.deadletterqueue.topic.name": deadTopic,
	})

	producer, random := openProducer(t, kafka), rand.New(rand.NewPCG(1, 1))
	want, readings := map[uuid.UUID]int32{}, make([][]float64, len(gauges))
	sent, bad, injected, start := 0, map[string]bool{}, 0, time.Now()
	for ticks, n := int(*soakTime/tick), 1; n <= ticks; n++ {
		var messages []*sarama.ProducerMessage
		for ; sent < *soakRecords*n/ticks; sent++ {
			number := sent/8 + random.IntN(1000)
			key := strconv.Itoa(number)
			m := &sarama.ProducerMessage{Topic: topic, Partition: int32(number % partitions), Key: sarama.StringEncoder(key)}
			switch {
			case sent%10_000 == 9_999:
				text := fmt.Sprint("not JSON ", sent)
				m.Value, bad[text] = sarama.StringEncoder(text), true
			case random.IntN(10) < 3:
				delete(want, idOf(key))
			default:
				m.Value, want[idOf(key)] = sarama.StringEncoder(`{"version":`+strconv.Itoa(sent)+`}`), int32(sent)
			}
			messages = append(messages, m)
		}
		require.NoError(t, producer.SendMessages(messages))
		if taken := len(readings[0]); n*samples/ticks > taken {
			metrics := w.MustCall(http.MethodGet, "/metrics", nil)
			for i, g := range gauges {
				readings[i] = append(readings[i], gauge(t, metrics, g.name))
			}
			if time.Duration(n)*tick > time.Duration(injected+1)*faultEvery {
				injected++
				if injected%2 == 0 {
					w.MustCall(http.MethodPost, route+"/restart?includeTasks=true", nil)
				} else {
					cut(storeNet)()
				}
			}
			trimCommitted(t, kafka, items)
		}
		time.Sleep(time.Until(start.Add(time.Duration(n) * tick)))
	}
	items.awaitCommits(t, kafka, kafka.Ends(t, topic))
	t.Logf("%d records in %s, with %d bad ones and %d faults; %d objects", sent, time.Since(start).Round(time.Second), len(bad), injected, len(want))

	store.mu.Lock()
	defer store.mu.Unlock()
	for id, version := range want {
		if store.versions[id] != version {
			t.Fatalf("%s has version %d, not %d", id, store.versions[id], version)
		}
	}
	assert.Equal(t, len(want), len(store.versions), "objects") //nolint:testifylint // Len would print them all
	for _, deadLetter := range kafka.ReadAll(t, deadTopic) {
		delete(bad, string(deadLetter.Value))
	}
	assert.Empty(t, bad, "bad records without a dead letter")
	for i, g := range gauges {
		var medians, peaks []float64
		for third := range slices.Chunk(readings[i], samples/3) {
			slices.Sort(third)
			medians, peaks = append(medians, third[len(third)/2]), append(peaks, third[len(third)-1])
		}
		t.Logf("%s in each third: median %.0f, maximum %.0f", g.name, medians, peaks)
		assert.LessOrEqual(t, medians[len(medians)-1], medians[0]*g.factor+g.slack, g.name)
	}
}

// trimCommitted keeps the broker small, and makes a commit that went too far cost records.
func trimCommitted(t *testing.T, kafka *testenv.Kafka, s stream) {
	if info := kafka.Cluster.GroupInfo(s.group()); info != nil {
		for partition, commit := range info.Commits[s.topic()] {
			require.NoError(t, kafka.Cluster.DeleteRecords(s.topic(), partition, commit.Offset))
		}
	}
}
