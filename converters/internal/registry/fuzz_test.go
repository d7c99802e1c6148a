package registry

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"

	"vecsink/connector"
	"vecsink/record"
)

func FuzzFrame(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x07\x04\x02\x02payload"), []byte(nil))
	f.Add([]byte("payload"), []byte("\x010123456789abcdef\x00"))
	f.Fuzz(func(t *testing.T, value, header []byte) {
		m := &record.Message{Value: value}
		if len(header) > 0 {
			m.Headers = []record.Header{{Key: "__value_schema_id", Value: record.Bytes(header)}}
		}
		frame, framed := readFrame(m, connector.ValuePart)
		if !framed {
			require.Error(t, frame.errUnframed(connector.ValuePart))
		} else if payload, indexes, err := frame.open(sr.TypeProtobuf); err == nil {
			require.True(t, bytes.HasSuffix(value, payload))
			require.LessOrEqual(t, len(indexes), len(value)+len(header)+1)
		}
	})
}
