package rowcodec

import (
	"encoding/hex"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/internal/jsonvalue"
	"vecsink/record"
)

func everyKind() record.Value {
	node := &record.Schema{Type: record.TypeStruct, Name: "Node", Version: 2, Optional: true}
	node.Fields = []record.SchemaField{{Name: "next", Schema: node}, {Name: "price", Schema: &record.Schema{Type: record.TypeBytes, Logical: record.LogicalDecimal, Scale: -2, Default: record.Decimal("100")}}}
	numbers, _ := jsonvalue.NumberList([]byte("[1, 9007199254740993, 2.50]"))
	return record.Struct([]record.Field{
		{Name: "null", Value: record.Value{}.WithSchema(node)},
		{Name: "again", Value: record.Struct(nil).WithSchema(node)},
		{Name: "flag", Value: record.Bool(true)},
		{Name: "int", Value: record.Int(-5)},
		{Name: "float", Value: record.Float(2)},
		{Name: "spelt", Value: record.Number("1.50")},
		{Name: "decimal", Value: record.Decimal("-1.50")},
		{Name: "text", Value: record.String("é\xff")},
		{Name: "bytes", Value: record.Bytes([]byte{0})},
		{Name: "date", Value: record.Date(-3)},
		{Name: "time", Value: record.Time(time.Hour)},
		{Name: "at", Value: record.Timestamp(time.Unix(1, 2))},
		{Name: "lists", Value: record.List([]record.Value{numbers, record.Float32s([]float32{0.1}), record.Float64s([]float64{0.1}), record.List(nil)})},
	})
}

func encoded(v record.Value) []byte {
	var c Coder
	c.Value(&v)
	return c.Written()
}

func TestAValueCrossesACoderWhole(t *testing.T) {
	want := everyKind()
	var got record.Value
	reader := NewReader(encoded(want))
	reader.Value(&got)
	require.NoError(t, reader.Err())
	require.Equal(t, want.Text(), got.Text())
	for i, f := range want.Fields() {
		require.Equal(t, f.Value.Kind(), got.Fields()[i].Value.Kind(), f.Name)
		require.Equal(t, f.Value.Literal(), got.Fields()[i].Value.Literal(), f.Name)
	}
	node := got.Fields()[0].Value.Schema()
	require.Same(t, node, node.Fields[0].Schema)
	require.Same(t, node, got.Fields()[1].Value.Schema())
	require.Equal(t, "100", node.Fields[1].Schema.Default.Str())
	require.Equal(t, -2, node.Fields[1].Schema.Scale)

	require.Equal(t, "160d046e756c6c00011800044e6f646504010000000002046e6578740105707269636502120200000008033130300003000005616761696e16000104666c61670201000003696e7404fbffffffffffffffff01000005666c6f6174068080808080808080400000057370656c740680808080808080fc3f04312e35300007646563696d616c08052d312e35300004746578740a03c3a9ff000562797465730c01000004646174650e8097f0ffffffffffff0100000474696d651080c0e285e368000002617412010400056c6973747314000414061b5b312c20393030373139393235343734303939332c20322e35305d0014020104cdcccc3d00140401089a9999999999b93f00140000000000", hex.EncodeToString(encoded(want)), "stored state depends on the format")
}

func FuzzCoder(f *testing.F) {
	f.Add(encoded(everyKind()))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second record.Value
		reader := NewReader(data)
		reader.Value(&first)
		if reader.Err() != nil {
			return
		}
		reader = NewReader(encoded(first))
		reader.Value(&second)
		require.NoError(t, reader.Err())
		require.Equal(t, encoded(first), encoded(second))
	})
}

// The date infinity has a negative number, which its instant hides.
func TestInfinitiesStayWhatTheyAre(t *testing.T) {
	nanos := &record.Schema{Logical: record.LogicalTimestampNanos}
	for _, want := range []record.Value{
		record.Date(-2147472692), record.Date(-2147472691), record.Infinity(1), record.Infinity(-1), record.Timestamp(time.Unix(0, math.MaxInt64)).WithSchema(nanos),
	} {
		var got record.Value
		NewReader(encoded(want)).Value(&got)
		require.NotZero(t, got.InfinitySign(), want)
		require.Equal(t, want.InfinitySign(), got.InfinitySign(), want)
		require.Equal(t, want.Text(), got.Text())
	}
}
