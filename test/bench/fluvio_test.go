//go:build full

package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/test/fluviotest"
	"vecsink/test/testenv"
)

// BenchmarkFluvio moves the same records from each source into a store that answers at once.
func BenchmarkFluvio(b *testing.B) {
	cluster, w := fluviotest.Start(b), startWorker(b, vecsink)
	printHead("Records", "Records/s, Fluvio", "Records/s, Kafka", "Ratio", "CPU ratio")
	for _, l := range []load{{Shape: json384, records: 100_000}, {records: 800_000}} {
		topic := cluster.NewTopic(b, 1)
		l.records = int(float64(l.records) * *scale)
		l.copyTo = func(messages []testenv.Message) {
			for batch := range slices.Chunk(messages, 200) {
				cluster.Produce(b, topic, 0, fluviotest.Plain, batch...)
			}
		}
		tp := newTopic(b, l)
		var samples [2][]sample
		for range *rounds {
			for i, settings := range []map[string]string{{"source": "fluvio", "fluvio.address": cluster.Addr, "topics": topic}, nil} {
				s, ok := w.stream(b, tp, newFakeStore(b, tp, 0), settings, waitTimeout)
				require.True(b, ok)
				samples[i] = append(samples[i], s)
			}
		}
		rates := [2][]float64{column(samples[0], rate), column(samples[1], rate)}
		printRow(fmt.Sprint(l.Dimensions, " dimensions"), spread(rates[0], 3), spread(rates[1], 3), spread(ratios(rates[0], rates[1]), 2),
			spread(ratios(column(samples[0], cpu), column(samples[1], cpu)), 2))
		cluster.DeleteTopic(b, topic)
	}
}

// BenchmarkFluvioLoneMessage times a text from its produce call until a search finds it, with the local model.
func BenchmarkFluvioLoneMessage(b *testing.B) {
	cluster, w := fluviotest.Start(b), startWorker(b, vecsink)
	text, err := os.ReadFile("../../examples/plain-text/kafka-to-topic.json")
	require.NoError(b, err)
	var config map[string]string
	require.NoError(b, json.Unmarshal(text, &config))
	topic := cluster.NewTopic(b, 1)
	config["source"], config["fluvio.address"], config["topics"] = "fluvio", cluster.Addr, topic
	w.mustCall(b, http.MethodPut, "/connectors/notes/config", config)

	var millis []float64
	for i := range 21 {
		time.Sleep(200 * time.Millisecond)
		note, start := fmt.Sprintf("Note %d is about the night train.", i), time.Now()
		cluster.Produce(b, topic, 0, fluviotest.Plain, testenv.KV("", note))
		for !strings.Contains(string(w.mustCall(b, http.MethodPost, "/connectors/notes/search", map[string]any{"query": note, "limit": 1})), note) {
			require.Less(b, time.Since(start), waitTimeout)
		}
		if i > 0 { // the first waits for the model to load
			millis = append(millis, time.Since(start).Seconds()*1000)
		}
	}
	printHead("Measure", "Milliseconds")
	printRow("A lone message, until it is found", spread(millis, 2))
}
