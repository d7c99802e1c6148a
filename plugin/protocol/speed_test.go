package protocol_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"vecsink/connector"
	"vecsink/plugin/protocol"
	"vecsink/plugin/protocol/internal/datapb"
	"vecsink/record"
)

// batchOf returns documents as a JSON topic gives them.
func batchOf(dimensions int) []*connector.Document {
	docs := make([]*connector.Document, 500)
	for i := range docs {
		key := record.String("item-" + strconv.Itoa(i))
		origin := &record.Message{Topic: "items", Offset: int64(i), Timestamp: time.UnixMilli(1_700_000_000_123), Key: key.Bytes()}
		docs[i] = &connector.Document{
			Collection: "items", ID: record.NameUUID(key.Bytes()), Key: key,
			Record: &record.Record{Origin: origin, Topic: origin.Topic, Timestamp: origin.Timestamp, Key: key},
			Fields: []record.Field{
				{Name: "title", Value: record.String("A lamp for the desk")},
				{Name: "body", Value: record.String(strings.Repeat("word ", 40))},
				{Name: "price", Value: record.Number("19.99")},
				{Name: "stock", Value: record.Int(int64(i))},
				{Name: "sold", Value: record.Bool(true)},
				{Name: "tags", Value: record.List([]record.Value{record.String("home"), record.String("light")})},
			},
		}
		if dimensions > 0 {
			docs[i].Vectors = []connector.Vector{{Dense: make([]float32, dimensions)}}
		}
	}
	return docs
}

// BenchmarkDocuments measures a batch of 500, and what generated code takes just to parse it.
func BenchmarkDocuments(b *testing.B) {
	for _, dimensions := range []int{0, 384} {
		docs := batchOf(dimensions)
		message := protocol.AppendDocuments(nil, docs)
		b.Run(fmt.Sprint("encode/", dimensions), func(b *testing.B) {
			var buf []byte
			for b.Loop() {
				buf = protocol.AppendDocuments(buf[:0], docs)
			}
			b.ReportMetric(float64(len(buf)), "bytes")
		})
		b.Run(fmt.Sprint("decode/", dimensions), func(b *testing.B) {
			for b.Loop() {
				_, err := protocol.DecodeDocuments(message)
				require.NoError(b, err)
			}
		})
		b.Run(fmt.Sprint("generated/", dimensions), func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, proto.Unmarshal(message, new(datapb.Documents)))
			}
		})
	}
}
