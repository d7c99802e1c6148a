//go:build full

package bench

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
	"vecsink/test/workload"
)

// A catalog is a topic of products and one of their brands. Each document's seq is its brand's version.
type catalog struct {
	*topic
	brands, state string
}

func newCatalog(t testing.TB, products, brands int) *catalog {
	c := &catalog{
		topic:  &topic{load: load{Shape: workload.Shape{BodyBytes: 200}, records: products}, name: testenv.UniqueName(t, "products"), kafka: testenv.RealKafka(t), want: map[string]int{}},
		brands: testenv.UniqueName(t, "brands"), state: testenv.UniqueName(t, "state"),
	}
	c.kafka.CreateTopic(t, c.name, 1)
	c.kafka.CreateTopic(t, c.brands, 1)
	t.Cleanup(func() { deleteTopics(t, c.kafka, c.name, c.brands, c.state) })
	for brand := range brands {
		c.setBrand(t, brand, 0)
	}
	var messages []testenv.Message
	for key := range products {
		c.want[idOf(key)] = 0
		row := fmt.Appendf(nil, `{"title":"Item %d","price":%d.5,"body":%q,"brand_id":%d}`, key, key%1000, strings.Repeat("word ", 40), key%brands)
		messages = append(messages, testenv.Message{Key: keyOf(key), Value: row})
		if len(messages) == 50_000 || key == products-1 {
			c.kafka.Produce(t, c.name, messages...)
			messages = nil
		}
	}
	return c
}

func (c *catalog) setBrand(t testing.TB, id, version int) {
	c.kafka.Produce(t, c.brands, testenv.Message{Key: keyOf(id), Value: fmt.Appendf(nil, `{"id":%d,"version":%d}`, id, version)})
}

func (c *catalog) settings() map[string]string {
	return map[string]string{
		"joins": "brand", "joins.brand.topic": c.brands, "joins.brand.on": "brand_id=id", "row.state.topic": c.state,
		"delete.enabled": "true", "vector.strategy": "NoVectorStrategy", "transforms": "seq,drop",
		"transforms.seq.type": "Compute", "transforms.seq.expression": "{seq: value.brand.version}",
		"transforms.drop.type": "ReplaceField$Value", "transforms.drop.exclude": "brand,brand_id",
	}
}

// expectAll makes the store wait until every object has that seq.
func (s *fakeStore) expectAll(seq int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.topic.want {
		s.topic.want[id] = seq
	}
	s.right, s.first, s.done, s.complete = 0, time.Time{}, time.Time{}, make(chan struct{})
}

// BenchmarkJoinSize shows the memory for ten times the products: in their first load, and when the one brand that all of them have changes.
func BenchmarkJoinSize(b *testing.B) {
	printHead("Products", "Loaded/s", "CPU µs/product", "Peak MB", "Rewritten/s", "CPU µs/rewrite", "Peak MB while rewriting")
	for _, products := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(products), func(b *testing.B) {
			c := newCatalog(b, products, 1)
			w, to := startWorker(b, withDisk(new(b.TempDir()))), newFakeStore(b, c.topic, 0)
			defer to.close(b)
			cells := []string{fmt.Sprint(products)}
			measure := func(begin func()) {
				w.resetPeakMemory(b)
				before := w.cpu(b)
				begin()
				first, complete, ok := to.await(b, waitTimeout)
				require.True(b, ok, "the store did not end equal to the join")
				cells = append(cells, rounded(float64(products)/complete.Sub(first).Seconds(), 3),
					rounded((w.cpu(b)-before).Seconds()*1e6/float64(products), 3), rounded(w.peakMemory(b), 3))
			}
			measure(func() { w.connect(b, c.topic, to, c.settings()) })
			to.expectAll(1)
			measure(func() { c.setBrand(b, 0, 1) })
			printRow(cells...)
			w.stop()
		})
	}
}

// BenchmarkJoinLatency measures from before a brand's change is produced until a filter in real Weaviate finds all its 100 products.
// With two tasks, one reads the brands and the other writes the products, so the change has to pass through the row state's topic.
func BenchmarkJoinLatency(b *testing.B) {
	const brands, productsEach = 20, 100
	printHead("Tasks", "Median ms", "Slowest ms")
	for _, tasks := range []string{"1", "2"} {
		b.Run(tasks, func(b *testing.B) {
			c, store := newCatalog(b, brands*productsEach, brands), testenv.Weaviate(b)
			w, collection := startWorker(b, withDisk(new(b.TempDir()))), testenv.UniqueName(b, "Items")
			config := c.Config("")
			maps.Copy(config, c.settings())
			maps.Copy(config, map[string]string{
				"topics": c.name, "tasks.max": tasks, "consumer.override.partition.assignment.strategy": "org.apache.kafka.clients.consumer.RoundRobinAssignor",
				"weaviate.connection.url": store.URL, "weaviate.grpc.url": store.GRPCAddr, "collection.mapping": collection,
			})
			w.mustCall(b, http.MethodPut, "/connectors/"+testenv.UniqueName(b, "sink")+"/config", config)
			await := func(seq, count int) {
				query := map[string]string{"query": fmt.Sprintf(`{Get{%s(limit: %d, where: {path: ["seq"], operator: Equal, valueNumber: %d}){seq}}}`, collection, count, seq)}
				for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
					_, reply := store.Do(b, http.MethodPost, "/v1/graphql", query)
					if strings.Count(string(reply), `{"seq":`) == count {
						return
					}
					require.Less(b, time.Since(start), time.Minute, "%.300s", reply)
				}
			}
			await(0, brands*productsEach)
			var took []float64
			for brand := range brands {
				start := time.Now()
				c.setBrand(b, brand, brand+1)
				await(brand+1, productsEach)
				took = append(took, time.Since(start).Seconds()*1000)
			}
			printRow(tasks, rounded(median(took), 2), rounded(slices.Max(took), 2))
			w.stop()
		})
	}
}
