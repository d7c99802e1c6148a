package weaviate_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/grpc"

	"vecsink/builtin"
	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/delivery"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/record"
	"vecsink/sinks/weaviate"
	"vecsink/test/workload"
)

// A path is a real task between a source that repeats messages from memory and a
// connection that counts each request's bytes and drops them.
type path struct {
	grpc.ClientConnInterface
	plan     *pipeline.Plan
	messages []record.Message

	polled, total int
	finish        context.CancelFunc
	sentBytes     atomic.Int64
}

// distinct is more than a task has in flight, so that no record overwrites another unsent.
const distinct = 1 << 15

// values is how many different ones the keys share: too many for a CPU to learn.
const values = 2048

func newPath(t testing.TB, shape workload.Shape, extra map[string]string) *path {
	p := &path{}
	registry := srfake.New()
	t.Cleanup(registry.Close)
	var schemaID int
	if schema, needed := shape.Schema(); needed {
		var err error
		schemaID, _, err = registry.RegisterSchema("items-value", schema)
		require.NoError(t, err)
	}
	for seq := range distinct {
		var value []byte
		if seq < values {
			value = shape.Value(seq, schemaID)
		} else {
			value = p.messages[seq%values].Value
		}
		p.messages = append(p.messages, record.Message{Topic: "items", Key: fmt.Append(nil, "key-", seq), Value: value})
	}
	rest := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, shape.Collection("Items", "flat"))
	}))
	t.Cleanup(rest.Close)

	config := shape.Config(registry.URL())
	maps.Copy(config, map[string]string{"name": "c", "topics": "items", "weaviate.connection.url": rest.URL})
	maps.Copy(config, extra)
	plugins := builtin.Plugins()
	plugins.Sinks = []connector.Plugin[connector.Sink]{weaviate.SinkOver(p)}
	parser := configparser.New(config)
	p.plan = pipeline.Compile(parser, plugins, nil)
	require.NoError(t, parser.Err())
	return p
}

func (p *path) run(t testing.TB, records int) {
	var ctx context.Context
	ctx, p.finish = context.WithCancel(t.Context())
	p.total = records
	log, counts := slog.New(slog.DiscardHandler), new(delivery.Counts)
	require.NoError(t, delivery.Run(ctx, p.plan, delivery.Env{Source: p, Log: log, Counts: counts, Stalls: &delivery.Stalls{Log: log, OnChange: func(err error) { t.Error(err) }}}))
	require.EqualValues(t, records, counts[pipeline.Stored].Load())
}

func (p *path) Consume(ctx context.Context, handle func(context.Context, source.Assignment) error) error {
	return handle(ctx, p)
}

func (p *path) Partitions() []source.Offset { return nil }

func (p *path) Lease() source.Lease { return nil }

func (p *path) Poll(context.Context) ([]record.Message, error) {
	const aboutAMegabyte = 256
	from, n := p.polled%distinct, min(aboutAMegabyte, p.total-p.polled)
	p.polled += n
	if n == 0 {
		p.finish()
	}
	return p.messages[from : from+n], nil
}

func (p *path) Done(*record.Message) {}

func (p *path) Invoke(_ context.Context, _ string, request, _ any, _ ...grpc.CallOption) error {
	p.sentBytes.Add(int64(len(request.([]byte))))
	return nil
}

// The chain leaves the collection as it is, so that only its own cost shows.
var threeTransforms = map[string]string{
	"transforms":           "drop,insert,cast",
	"transforms.drop.type": "ReplaceField$Value", "transforms.drop.exclude": "price",
	"transforms.insert.type": "InsertField$Value", "transforms.insert.offset.field": "price",
	"transforms.cast.type": "Cast$Value", "transforms.cast.spec": "seq:float64",
}

// BenchmarkRecordToGRPC measures everything between the fetched bytes of a record with
// 384 floats and the bytes that gRPC sends. With -cpu=1 its time is CPU time, the collector's included.
func BenchmarkRecordToGRPC(b *testing.B) {
	for _, c := range []struct {
		name   string
		format workload.Format
		extra  map[string]string
	}{
		{"JSON", workload.JSON, nil},
		{"JSON+transforms", workload.JSON, threeTransforms},
		{"PythonJSON", workload.PythonJSON, nil},
		{"Avro", workload.Avro, nil},
		{"Avro+transforms", workload.Avro, threeTransforms},
		{"Protobuf", workload.Protobuf, nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			p := newPath(b, workload.Shape{Format: c.format, Dimensions: 384}, c.extra)
			b.ReportAllocs()
			b.ResetTimer()
			p.run(b, b.N)
			b.ReportMetric(float64(p.sentBytes.Load())/float64(b.N), "sent-B/op")
		})
	}
}

// BenchmarkEncodingJSON is the yardstick: the same records, decoded into a map and no more.
func BenchmarkEncodingJSON(b *testing.B) {
	for name, format := range map[string]workload.Format{"JSON": workload.JSON, "PythonJSON": workload.PythonJSON} {
		b.Run(name, func(b *testing.B) {
			messages := newPath(b, workload.Shape{Format: format, Dimensions: 384}, nil).messages
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				var decoded map[string]any
				if err := json.Unmarshal(messages[i%distinct].Value, &decoded); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestARecordTakesAtMostTwentyAllocations(t *testing.T) {
	for _, format := range []workload.Format{workload.JSON, workload.Avro, workload.Protobuf} {
		p := newPath(t, workload.Shape{Format: format, Dimensions: 384}, nil)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		p.run(t, distinct)
		runtime.ReadMemStats(&after)
		require.LessOrEqual(t, (after.Mallocs-before.Mallocs)/distinct, uint64(20))
		require.Greater(t, p.sentBytes.Load(), int64(distinct*384*4), "every vector is sent")
	}
}

// BenchmarkOtherShapes is the same path for JSON records without a vector.
func BenchmarkOtherShapes(b *testing.B) {
	for name, shape := range map[string]workload.Shape{"small": {}, "200 fields": {Extra: 196}, "50 KB": {BodyBytes: 50_000}} {
		b.Run(name, func(b *testing.B) {
			p := newPath(b, shape, nil)
			b.ReportAllocs()
			b.ResetTimer()
			p.run(b, b.N)
		})
	}
}
