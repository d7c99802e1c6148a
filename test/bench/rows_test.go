//go:build full

package bench

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
	"vecsink/test/workload"
)

// A changeStream is Debezium's events for a table with one large column: an insert of each row,
// then updates of random rows that leave that column alone.
type changeStream struct {
	rows, updates, bodyBytes int
	// schemas is Debezium's default, which puts 2 kB of schema before each event.
	schemas bool
}

const (
	rowSchema = `"type":"struct","optional":true,"name":"shop.public.items.Value","fields":[{"type":"int64","optional":false,"field":"seq"},` +
		`{"type":"string","optional":true,"field":"title"},{"type":"double","optional":true,"field":"price"},` +
		`{"type":"boolean","optional":true,"field":"available"},{"type":"string","optional":true,"field":"body"}]`
	sourceSchema = `{"type":"string","optional":false,"field":"version"},{"type":"string","optional":false,"field":"connector"},` +
		`{"type":"string","optional":false,"field":"name"},{"type":"int64","optional":false,"field":"ts_ms"},` +
		`{"type":"string","optional":true,"name":"io.debezium.data.Enum","version":1,"parameters":{"allowed":"true,first,first_in_data_collection,last_in_data_collection,last,false,incremental"},"default":"false","field":"snapshot"},` +
		`{"type":"string","optional":false,"field":"db"},{"type":"string","optional":true,"field":"sequence"},{"type":"int64","optional":true,"field":"ts_us"},` +
		`{"type":"int64","optional":true,"field":"ts_ns"},{"type":"string","optional":false,"field":"schema"},{"type":"string","optional":false,"field":"table"},` +
		`{"type":"int64","optional":true,"field":"txId"},{"type":"int64","optional":true,"field":"lsn"},{"type":"int64","optional":true,"field":"xmin"}`
	eventSchema = `{"type":"struct","optional":false,"name":"shop.public.items.Envelope","version":2,"fields":[{` + rowSchema + `,"field":"before"},{` + rowSchema + `,"field":"after"},` +
		`{"type":"struct","optional":false,"name":"io.debezium.connector.postgresql.Source","field":"source","fields":[` + sourceSchema + `]},` +
		`{"type":"string","optional":false,"field":"op"},{"type":"int64","optional":true,"field":"ts_ms"}]}`
)

// An updateForm is how the source sends an update. Inserts are the same in all three.
type updateForm int

const (
	withPlaceholder updateForm = iota // under the default replica identity
	reselected                        // with the reselect post-processor: the whole new row
	fullIdentity                      // under REPLICA IDENTITY FULL: the whole old row and the whole new row
)

func (c changeStream) topic(t testing.TB, form updateForm) *topic {
	shape := workload.Shape{BodyBytes: c.bodyBytes}
	tp := &topic{
		load: load{Shape: shape, records: c.rows + c.updates}, name: testenv.UniqueName(t, "changes"), kafka: testenv.RealKafka(t),
		want: map[string]int{}, firstID: idOf(0),
	}
	tp.kafka.CreateTopic(t, tp.name, 1)
	t.Cleanup(func() { deleteTopics(t, tp.kafka, tp.name) })
	bodies := make([]string, 1000)
	for i := range bodies {
		bodies[i] = shape.Fields(i)[4].Value.(string)
	}
	random := rand.New(rand.NewPCG(1, 1))
	var messages []testenv.Message
	for seq := range tp.records {
		key, op := seq, "c"
		if seq >= c.rows {
			key, op = random.IntN(c.rows), "u"
		}
		row := func(body string) string {
			return fmt.Sprintf(`{"seq":%d,"title":"Item %d","price":%d.5,"available":true,"body":"%s"}`, seq, key, seq%1000, body)
		}
		before, after := "null", row(bodies[key%len(bodies)])
		if op == "u" && form == withPlaceholder {
			after = row("__debezium_unavailable_value")
		} else if op == "u" && form == fullIdentity {
			before = after // which is as large as the old row
		}
		event := fmt.Sprintf(`{"before":%[4]s,"after":%[1]s,"source":{"version":"3.7.1.Final","connector":"postgresql","name":"shop","ts_ms":%d,"snapshot":"false",`+
			`"db":"shop","sequence":null,"ts_us":null,"ts_ns":null,"schema":"public","table":"items","txId":%[2]d,"lsn":%[2]d,"xmin":null},"op":%q,"ts_ms":%[2]d}`, after, seq+1, op, before)
		if c.schemas {
			event = `{"schema":` + eventSchema + `,"payload":` + event + `}`
		}
		tp.lastID = idOf(key)
		tp.want[tp.lastID] = seq
		messages = append(messages, testenv.Message{Key: keyOf(key), Value: []byte(event)})
		if len(messages) == 20_000 || seq == tp.records-1 {
			tp.kafka.Produce(t, tp.name, messages...)
			messages = nil
		}
	}
	return tp
}

func deleteTopics(t testing.TB, kafka *testenv.Kafka, names ...string) {
	admin, err := sarama.NewClusterAdmin([]string{kafka.Addr}, kafka.Config())
	require.NoError(t, err)
	defer admin.Close()
	for _, name := range names {
		require.NoError(t, admin.DeleteTopic(name))
	}
}

// withDisk returns vecsink's side with whichever cache folder dir names at each start.
func withDisk(dir *string) side {
	return func(t testing.TB, properties string) *exec.Cmd {
		cmd := vecsink(t, properties)
		cmd.Env = append(os.Environ(), "VECSINK_CACHE_DIR="+*dir)
		return cmd
	}
}

func unwrapping(more ...string) map[string]string {
	settings := map[string]string{"transforms": "unwrap", "transforms.unwrap.type": "ExtractNewRecordState", "value.converter.schemas.enable": "", "vector.strategy": "NoVectorStrategy"}
	for i := 0; i < len(more); i += 2 {
		settings[more[i]] = more[i+1]
	}
	return settings
}

// BenchmarkRowState compares a stream that needs the row state with the same changes as whole rows, in both
// forms that a source can send. The row state is turned off for those, so that their inserts are not saved either.
func BenchmarkRowState(b *testing.B) {
	printHead("Row state", "Records/s", "CPU µs/record", "Peak MB", "CPU µs/record, reselected", "Peak MB, reselected", "Rate ÷ full identity", "Rate ÷ reselected")
	for _, s := range []struct {
		name string
		changeStream
		real bool
	}{
		{"4 kB, 3 updates a row", changeStream{20_000, 60_000, 4000, true}, false},
		{"the same without schemas", changeStream{20_000, 60_000, 4000, false}, false},
		{"20 kB, 3 updates a row", changeStream{5_000, 15_000, 20_000, true}, false},
		{"4 kB, inserts alone", changeStream{60_000, 0, 4000, true}, false},
		{"4 kB, inserts alone, real Weaviate", changeStream{10_000, 0, 4000, true}, true},
	} {
		b.Run(s.name, func(b *testing.B) {
			w := startWorker(b, withDisk(new(b.TempDir())))
			gaps, newRows, bothRows := s.topic(b, withPlaceholder), s.topic(b, reselected), s.topic(b, fullIdentity)
			run := func(tp *topic, settings map[string]string) sample {
				var to store
				if s.real {
					to = newRealStore(b, testenv.Weaviate(b), tp, "flat")
				} else {
					to = newFakeStore(b, tp, 0)
				}
				result, ok := w.stream(b, tp, to, settings, waitTimeout)
				require.True(b, ok, "the store did not end equal to the topic")
				return result
			}
			var ours, reselect, full []sample
			for range *rounds {
				state := testenv.UniqueName(b, "state")
				reselect = append(reselect, run(newRows, unwrapping("unavailable.value.placeholder", "")))
				full = append(full, run(bothRows, unwrapping("unavailable.value.placeholder", "")))
				ours = append(ours, run(gaps, unwrapping("row.state.topic", state)))
				deleteTopics(b, gaps.kafka, state)
			}
			mid := func(samples []sample, of func(sample) float64) string { return rounded(median(column(samples, of)), 3) }
			against := func(samples []sample) string { return spread(ratios(column(ours, rate), column(samples, rate)), 2) }
			printRow(s.name, mid(ours, rate), mid(ours, cpu), mid(ours, memory), mid(reselect, cpu), mid(reselect, memory), against(full), against(reselect))
		})
	}
}

// BenchmarkRowStateSize shows the memory for ten times the rows, and the time that a worker with an empty disk takes to restore them.
func BenchmarkRowStateSize(b *testing.B) {
	printHead("Rows of 2 kB", "Records/s", "Peak MB", "Restored in", "Peak MB while restoring")
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			disk := b.TempDir()
			w, tp := startWorker(b, withDisk(&disk)), changeStream{rows, rows / 2, 2000, false}.topic(b, withPlaceholder)
			to, state := newFakeStore(b, tp, 0), testenv.UniqueName(b, "state")
			defer to.close(b)
			route := w.connect(b, tp, to, unwrapping("row.state.topic", state))
			first, complete, ok := to.await(b, waitTimeout)
			require.True(b, ok, "the store did not end equal to the topic")
			peak := w.peakMemory(b)
			w.stop()

			require.NoError(b, os.RemoveAll(disk))
			disk = b.TempDir()
			w.launch(b)
			took, err := time.ParseDuration(w.AwaitLog(`the row state is up to date.* took=(\S+)`)[1])
			require.NoError(b, err)
			printRow(fmt.Sprint(rows), rounded(float64(tp.records)/complete.Sub(first).Seconds(), 3), rounded(peak, 3), took.Round(100*time.Millisecond).String(), rounded(w.peakMemory(b), 3))
			w.mustCall(b, http.MethodDelete, route, nil)
			deleteTopics(b, tp.kafka, state)
		})
	}
}

// BenchmarkWithoutRowState compares streams that need no row state with the first release, which had none.
func BenchmarkWithoutRowState(b *testing.B) {
	released := testenv.ReleasedBinary(b, testenv.FormatVersion1)
	workers := []*worker{
		startWorker(b, vecsink),
		startWorker(b, func(_ testing.TB, properties string) *exec.Cmd { return exec.Command(released, "worker", properties) }),
	}
	printHead("No row state", "Rate ÷ first release", "CPU ÷ first release", "Peak MB", "Peak MB, first release")
	compare := func(name string, tp *topic, settings map[string]string) {
		var samples [2][]sample
		for range *rounds {
			for i, w := range workers {
				result, ok := w.stream(b, tp, newFakeStore(b, tp, 0), settings, waitTimeout)
				require.True(b, ok, "the store did not end equal to the topic")
				samples[i] = append(samples[i], result)
			}
		}
		against := func(of func(sample) float64) string {
			return spread(ratios(column(samples[0], of), column(samples[1], of)), 2)
		}
		printRow(name, against(rate), against(cpu), rounded(median(column(samples[0], memory)), 3), rounded(median(column(samples[1], memory)), 3))
	}
	compare("small records", newTopic(b, load{records: 600_000}), nil)
	compare("JSON 384", newTopic(b, load{Shape: json384, records: 80_000}), nil)
	compare("small rows from Debezium", changeStream{100_000, 0, 100, true}.topic(b, reselected), unwrapping())
}
