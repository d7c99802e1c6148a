//go:build full

package e2e

import (
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/fluviotest"
	"vecsink/test/qdranttest"
	"vecsink/test/testenv"
)

func TestFullThePlainTextExamples(t *testing.T) {
	t.Parallel()
	notes := []testenv.Message{kv("", "The night train to Vienna leaves at nine."), kv("", "caf\xe9"), kv("", "Knead the dough and let it rise.")}
	check := func(s *stream, file string, addresses keys, settle func()) {
		text, err := os.ReadFile("../../examples/plain-text/" + file)
		require.NoError(t, err)
		s.expect(http.StatusCreated, http.MethodPut, s.path("/config"), merged(decode[keys](t, string(text)), addresses, keys{"name": s.name, "topics": s.name}))
		settle()
		for query, want := range map[string]string{"travelling by rail": "night train", "baking bread": "dough"} {
			require.Contains(t, s.expect(http.StatusOK, http.MethodPost, s.path("/search"), props{"query": query, "limit": 1}), want)
		}
		require.Contains(t, s.expect(http.StatusOK, http.MethodGet, s.path("/dead-letters"), nil), "UTF-8")
	}

	cluster := fluviotest.Start(t)
	f := newFluvioStream(t, cluster, cluster.NewTopic(t, 1))
	cluster.Produce(t, f.name, 0, fluviotest.Plain, notes...)
	check(f.stream, "fluvio-to-qdrant.json", merged(f.source(), qdranttest.Start(t).Config()), func() {
		f.awaitAnswer(f.path("/offsets"), `"kafka_offset":3`)
	})

	k := streamOn(t, testenv.Broker(t), nil, 1)
	k.produce(notes...)
	check(k, "kafka-to-topic.json", nil, func() { k.drain() })
}
