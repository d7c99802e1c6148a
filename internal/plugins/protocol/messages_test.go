package protocol

import (
	"context"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/pipeline/rowcodec"
	"vecsink/record"
)

func TestEveryPartOfADocumentCrosses(t *testing.T) {
	at := time.Unix(1, 2).UTC()
	sent := &connector.Document{
		Collection: "c", Tenant: "t", ID: record.NameUUID(nil), Key: record.Int(1), Name: "n", Provenance: connector.Provenance{IDField: "id", Chunk: 2},
		Record: &record.Record{Topic: "routed", Timestamp: at, Origin: &record.Message{Topic: "t", Partition: 3, Offset: 4, Timestamp: at, Key: []byte{}}},
		Fields: []record.Field{{Name: "f", Value: record.Bool(true)}},
		Vectors: []connector.Vector{
			{Dense: []float32{1}}, {Name: "m", Multi: [][]float32{{2}}}, {Name: "s", Sparse: &connector.SparseVector{Indices: []uint32{1 << 31}, Values: []float32{3}}},
		},
		Delete: true, Repair: true, Scheduling: connector.Scheduling{Barrier: true, Append: true},
	}
	// All but the first are newer than this version of the protocol, which plugins that are built already speak.
	stayBehind := map[string]bool{"Prepared": true, "Positional": true, "Slow": true, "NullVectors": true}
	for _, field := range reflect.VisibleFields(reflect.TypeOf(*sent)) {
		value := reflect.ValueOf(*sent).FieldByIndex(field.Index)
		require.True(t, stayBehind[field.Name] || !value.IsZero(), "the protocol and this test must carry %s", field.Name)
	}
	var writer rowcodec.Coder
	(&Request{Docs: []*connector.Document{sent}}).code(&writer)
	var got Request
	got.code(rowcodec.NewReader(writer.Written()))
	require.Equal(t, []*connector.Document{sent}, got.Docs)
}

func TestAnErrorKeepsWhatTheTaskAsksOfIt(t *testing.T) {
	var writer rowcodec.Coder
	sent := connector.Settled(connector.BadRecord.Mark(connector.After(time.Second, fmt.Errorf("too short: %w", connector.ErrDimensions))))
	(&Reply{Err: context.DeadlineExceeded, Failed: []error{nil, sent}}).code(&writer)
	var got Reply
	got.code(rowcodec.NewReader(writer.Written()))
	require.ErrorIs(t, got.Err, context.DeadlineExceeded)
	require.False(t, connector.IsSettled(got.Err))
	require.NoError(t, got.Failed[0])
	require.EqualError(t, got.Failed[1], sent.Error())
	require.ErrorIs(t, got.Failed[1], connector.ErrDimensions)
	require.True(t, connector.IsSettled(got.Failed[1]) && connector.IsRecordsFault(got.Failed[1]))
	require.Equal(t, time.Second, connector.WaitOf(got.Failed[1]))
}
