//go:build full

package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

var verifyObjects = flag.Int("verify.objects", 1_000_000, "the number of objects that BenchmarkVerify checks")

// BenchmarkVerify plants each kind of drift in a collection, and has verify find and repair exactly that.
func BenchmarkVerify(b *testing.B) {
	const eachKind, partitions = 100, 4
	count := int(float64(*verifyObjects) * *scale)
	require.GreaterOrEqual(b, count, 10*eachKind)
	kafka, server, name := testenv.RealKafka(b), testenv.NewWeaviate(b), testenv.UniqueName(b, "items")
	kafka.CreateTopic(b, name, partitions)
	server.CreateCollection(b, `{"class": "`+collection+`", "vectorizer": "none", "vectorIndexType": "flat", "properties": [
		{"name": "seq", "dataType": ["int"], "indexFilterable": false},
		{"name": "title", "dataType": ["text"], "indexFilterable": false, "indexSearchable": false}]}`)

	// The drift is spread evenly over the topic.
	victim := func(kind, i int) int { return i*(count/eachKind) + kind }
	const missing, edited, turned, leftover = 0, 1, 2, 3
	vectorOf := func(seq int) []float32 { return []float32{1, float32(seq % 7), float32(seq % 11), float32(seq % 13)} }
	var messages []testenv.Message
	for seq := range count {
		value, _ := json.Marshal(map[string]any{"seq": seq, "title": fmt.Sprint("Item ", seq), "vector": vectorOf(seq)})
		messages = append(messages, testenv.Message{Key: keyOf(seq), Value: value})
		if len(messages) == 100_000 {
			kafka.Produce(b, name, messages...)
			messages = nil
		}
	}
	for i := range eachKind {
		messages = append(messages, testenv.Message{Key: keyOf(victim(leftover, i))})
	}
	kafka.Produce(b, name, messages...)

	w := startWorker(b, vecsink)
	config := realStore{Store: server}.config()
	maps.Copy(config, map[string]string{
		"connector.class": "WeaviateSink", "topics": name, "document.id.strategy": "KafkaIdStrategy", "delete.enabled": "true", "vector.strategy": "FieldVectorStrategy",
	})
	w.mustCall(b, http.MethodPut, "/connectors/"+name+"/config", config)
	for deadline := time.Now().Add(time.Hour); kafka.Lag(b, "connect-"+name, name) > 0; time.Sleep(time.Second) {
		require.True(b, time.Now().Before(deadline), "the connector does not catch up")
	}

	want, objects := map[string]string{}, []any{}
	plant := func(kind string, seq int, title string, vector []float32) {
		want[idOf(seq)] = kind
		objects = append(objects, map[string]any{"class": collection, "id": idOf(seq), "properties": map[string]any{"seq": seq, "title": title}, "vector": vector})
	}
	for i := range eachKind {
		want[idOf(victim(missing, i))] = "missing"
		status, _ := server.Do(b, http.MethodDelete, "/v1/objects/"+collection+"/"+idOf(victim(missing, i)), nil)
		require.Equal(b, http.StatusNoContent, status)
		plant("stale", victim(edited, i), "Edited", vectorOf(victim(edited, i)))
		plant("stale", victim(turned, i), fmt.Sprint("Item ", victim(turned, i)), []float32{-1, 2, 3, 4})
		plant("leftover", victim(leftover, i), "Deleted", vectorOf(0))
		plant("unattributed", count+i, "Another writer's", vectorOf(0))
	}
	status, _ := server.Do(b, http.MethodPost, "/v1/batch/objects", map[string]any{"objects": objects})
	require.Equal(b, http.StatusOK, status)

	// A new process, so that the peak owes nothing to the load.
	w.stop()
	w.launch(b)
	w.mustCall(b, http.MethodGet, "/health", nil)
	printHead("Command", "Objects", "Findings", "Repaired", "Seconds", "Worker's CPU seconds", "Worker's peak MB", "Before it")
	before := w.peakMemory(b)
	w.resetPeakMemory(b)
	start, cpu := time.Now(), w.cpu(b)
	output, err := exec.Command(testenv.PlainBinary(b), "verify", name, "--repair", "--json", "--url", w.url).Output()
	took := time.Since(start)
	require.NoError(b, err, "%s", output[max(0, len(output)-1000):])

	var report struct {
		Findings []struct{ Kind, ID string }
		Result   struct{ Objects, Repaired int }
	}
	require.NoError(b, json.Unmarshal(output, &report))
	got := map[string]string{}
	for _, f := range report.Findings {
		got[f.ID] = f.Kind
	}
	require.Equal(b, want, got)
	require.Equal(b, 4*eachKind, report.Result.Repaired)
	for i := range eachKind {
		for kind, status := range map[int]int{missing: http.StatusOK, edited: http.StatusOK, leftover: http.StatusNotFound} {
			code, body := server.Do(b, http.MethodGet, "/v1/objects/"+collection+"/"+idOf(victim(kind, i)), nil)
			require.Equal(b, status, code)
			require.NotContains(b, string(body), "Edited")
		}
	}
	printRow("verify --repair", fmt.Sprint(report.Result.Objects), fmt.Sprint(len(report.Findings)), fmt.Sprint(report.Result.Repaired),
		rounded(took.Seconds(), 3), rounded((w.cpu(b)-cpu).Seconds(), 3), rounded(w.peakMemory(b), 3), rounded(before, 3))
}
