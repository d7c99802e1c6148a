package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/test/embeddingtest"
	"vecsink/test/testenv"
)

// withOwnVectors returns records with the keys from first on, each with a vector of its own.
func withOwnVectors(first, count int) []testenv.Message {
	messages := make([]testenv.Message, count)
	for i := range messages {
		random := rand.New(rand.NewPCG(uint64(first+i), 0))
		vector := make([]float32, 8)
		for j := range vector {
			vector[j] = float32(random.NormFloat64())
		}
		value, _ := json.Marshal(props{"n": first + i, "vector": vector})
		messages[i] = kv(fmt.Sprint(first+i), string(value))
	}
	return messages
}

func (s *stream) loseVectorIndex() {
	s.store.LoseIndexes(s.t, map[string]string{s.collection: testenv.VectorIndexFiles})
}

func TestEveryObjectIsIndexedAfterTheStoreIsKilledMidBatch(t *testing.T) {
	t.Parallel()
	const kills, each = 2, 1500
	s := streamOn(t, testenv.Broker(t), testenv.NewWeaviate(t), 2)
	s.connect(byKey, vectorInField, keys{"retry.interval": "100", "late.write.window.ms": "1000"})
	s.drain(withOwnVectors(0, 1)...)
	for kill := range kills {
		s.produce(withOwnVectors(1+kill*each, each)...)
		testenv.Eventually(t, waitTimeout, func() error {
			if count := s.store.Count(t, s.collection); count < kill*each+each/4 {
				return fmt.Errorf("only %d objects are stored", count)
			}
			return nil
		})
		s.store.Kill()
		require.NoError(t, s.store.Start(t.Context()))
		s.drain()
	}
	require.Len(t, s.settle(), 1+kills*each)
	// Under a filter, Weaviate tries each object that the vector index has.
	const everything = `limit: 10000, where: {path: ["n"], operator: GreaterThanEqual, valueNumber: 0}`
	for _, hits := range s.store.Search(t, s.collection, everything, everything+`, nearVector: {vector: [1, 0, 0, 0, 0, 0, 0, 0]}`) {
		require.Equal(t, 1+kills*each, len(hits))
	}
	require.Empty(t, s.store.Unfindable(t, s.collection))
}

// By chance, about one kill in fifteen leaves such a node. It hides objects of any age, and those that are written beside it.
func TestANodeThatAKillLeftHalfLinkedHidesNoObject(t *testing.T) {
	t.Parallel()
	const old, recent, later = 200, 450, 300
	s := streamOn(t, testenv.Broker(t), testenv.NewWeaviate(t), 2)
	target, err := url.Parse(s.store.URL)
	require.NoError(t, err)
	var refuseFlushes atomic.Bool // so that the recent objects stay unflushed, however slow the test is
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refuseFlushes.Load() && r.Method == http.MethodDelete && r.URL.Path == "/v1/batch/objects" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	s.connect(byKey, vectorInField, keys{"weaviate.connection.url": proxy.URL, "retry.interval": "100", "late.write.window.ms": "1000", "tasks.max": "1"})
	s.drain(withOwnVectors(0, old)...)
	refuseFlushes.Store(true)
	s.drain(withOwnVectors(old, recent)...)

	s.store.Kill()
	s.store.HalfLinkNode(t, s.collection, recent-150) // the kill has lost the last ones
	s.produce(withOwnVectors(old+recent, later)...)
	s.awaitTasks(s.name, "RUNNING", "retrying: ")
	refuseFlushes.Store(false)
	require.NoError(t, s.store.Start(t.Context()))
	require.Len(t, s.settle(), old+recent+later)
	require.Empty(t, s.store.Unfindable(t, s.collection))
}

// The flush is held back, so that the crash falls between the store's answer and the flush.
func TestChunksThatTheStoreAcknowledgedAndThenLostAreIndexedAgain(t *testing.T) {
	for name, workerDies := range map[string]bool{"by the task": false, "by its successor": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			session := keys{"session.timeout.ms": "3000", "consumer.session.timeout.ms": "3000"}
			s := streamOn(t, testenv.Broker(t), testenv.NewWeaviate(t), 1, session)
			gate := startStoreGate(t, s.store)
			gate.next.Store(new(func(r *http.Request) bool { return r.Method == http.MethodDelete && r.URL.Path == "/v1/batch/objects" }))
			s.connect(byKey, embeddingtest.Start(t, embeddingtest.Options{}).Config("openai"), keys{
				"weaviate.connection.url": gate.url, "late.write.window.ms": "1000",
				"embedding.fields": "body", "chunk.size": "24", "chunk.overlap": "0", "embedding.cache.bytes": "0",
			})
			s.produce(chunkedRecord("a", 1, chunkParts("a", 5)...))
			select {
			case <-gate.reached:
			case <-time.After(waitTimeout):
				t.Fatal("the task does not flush")
			}
			s.loseVectorIndex()
			require.Len(t, s.store.Unfindable(t, s.collection), 5)
			require.Zero(t, s.committed())

			if workerDies {
				s.signal(syscall.SIGKILL)
				require.Error(t, s.exit())
				s.worker = startWorker(t, s.kafka, session)
			} else {
				s.store.Stop() // which the flush is to see
				gate.leave <- struct{}{}
				gate.holdNext("/v1/objects") // the check's first read
				<-gate.reached
				require.NoError(t, s.store.Start(t.Context()))
				gate.leave <- struct{}{}
			}
			require.Len(t, s.settle(), 5)
			require.Empty(t, s.store.Unfindable(t, s.collection))
		})
	}
}

func TestVerifyFindsAndRepairsObjectsThatCannotBeFound(t *testing.T) {
	t.Parallel()
	const lost, sound = 20, 1100 // more than a sample, which then has some of the lost ones
	s := streamOn(t, testenv.Broker(t), testenv.NewWeaviate(t), 1)
	s.connect(byKey, vectorInField, keys{"retry.interval": "100"})
	s.drain(withOwnVectors(0, lost)...)
	s.loseVectorIndex()
	s.expireBefore(5) // a repair needs no record
	before := s.settle(withOwnVectors(lost, sound)...)
	require.Len(t, s.store.Unfindable(t, s.collection), lost)

	text := s.command(1, "verify", s.name).out
	require.Regexp(t, `unfindable +\w+/`+idOf("7")+`: a search by the vector misses it\n`, text)
	require.Contains(t, text, "20 unfindable.")

	require.Equal(t, lost, s.findings(0, "verify", "--repair").Result.Repaired)
	require.Empty(t, s.store.Unfindable(t, s.collection))
	require.Equal(t, before, s.store.Objects(t, s.collection))
	s.awaitTasks(s.name, "RUNNING", "")

	require.Contains(t, s.command(0, "verify", s.name).out, "searches find a sample of 1000 objects")
	require.Contains(t, s.command(0, "verify", s.name, "--search-all", "--json").out, fmt.Sprintf(`"searched":%d`, lost+sound))
}

func TestWithoutGraphQLWritesGoOnAndVerifySaysWhatItLeftOut(t *testing.T) {
	t.Parallel()
	s := streamOn(t, testenv.Broker(t), testenv.NewWeaviate(t, "DISABLE_GRAPHQL=true"), 1)
	s.connect(byKey, vectorInField, keys{"retry.interval": "100", "late.write.window.ms": "1000"})
	s.drain(withOwnVectors(0, 1)...)
	s.store.Kill()
	s.produce(withOwnVectors(1, 10)...)
	s.awaitTasks(s.name, "RUNNING", "retrying: ")
	require.NoError(t, s.store.Start(t.Context()))
	require.Len(t, s.settle(), 11)

	require.Contains(t, s.command(0, "verify", s.name).out, "it was not checked that all objects can be found")
	require.Contains(t, s.command(2, "verify", s.name, "--search-all").err, "graphql")
}
