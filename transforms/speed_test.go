package transforms

import (
	"context"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/converters"
	"vecsink/record"
)

var ordinaryChain = []string{
	"ReplaceField$Value", "exclude=internal | renames=title:name",
	"InsertField$Value", "topic.field=source | offset.field=position",
	"Cast$Value", "spec=views:int32,price:float64",
}

// product is a record with a vector of 384 floats.
func product() string {
	random := rand.New(rand.NewPCG(1, 2))
	floats := make([]string, 384)
	for i := range floats {
		floats[i] = strconv.FormatFloat(random.NormFloat64()/20, 'f', -1, 32)
	}
	return `{"id":"p-1042","title":"Desk lamp","internal":true,"body":"A lamp with a long arm.","views":"17","price":19,` +
		`"shop":{"city":"Oslo","zip":"0150"},"tags":["home","light"],"vector":[` + strings.Join(floats, ",") + `]}`
}

// replay returns a function that runs the steps on the same record each time. It
// restores only the top-level fields, without allocating.
func replay(t testing.TB, value string, steps ...string) func() *record.Record {
	t.Helper()
	run, original := chain(t, steps...), recordOf(t, defaultKey, value)
	fields := make([]record.Field, original.Value.Len())
	r := new(record.Record)
	return func() *record.Record {
		*r = *original
		copy(fields, original.Value.Fields())
		setFields(&r.Value, fields)
		if keep, err := run(r); !keep {
			t.Fatalf("the record was not kept: %v", err)
		}
		return r
	}
}

func TestAllocationsAndPackedLists(t *testing.T) {
	for _, test := range []struct {
		allocations float64
		steps       []string
	}{
		{1, ordinaryChain},
		{0, []string{"ReplaceField$Value", "include=title,vector | renames=title:name"}},
		{0, []string{"Cast$Value", "spec=views:int32"}},
		{0, []string{"MaskField$Value", "fields=body"}},
		{0, []string{"TimestampConverter$Value", "field=price | target.type=Timestamp"}},
		{0, []string{"RegexRouter", `regex=shop\.(.*) | replacement=$1`}},
		{0, []string{"TimestampRouter", ""}},
		{1, []string{"Flatten$Value", ""}},
		{1, []string{"ValueToKey", "fields=id"}},
		{1, []string{"HeaderFrom$Value", "fields=id,title | headers=a,b | operation=move"}},
	} {
		run := replay(t, product(), test.steps...)
		assert.Equal(t, test.allocations, testing.AllocsPerRun(100, func() { run() }), test.steps)
		vector, _ := run().Value.Get("vector")
		assert.True(t, vector.IsPacked(), test.steps)
	}
	run := replay(t, created, unwrap, "")
	assert.Zero(t, testing.AllocsPerRun(100, func() { run() }))
}

func BenchmarkTransforms(b *testing.B) {
	for _, bench := range []struct {
		name, value string
		steps       []string
	}{
		{"ReplaceField,InsertField,Cast", product(), ordinaryChain},
		{"RegexRouter", product(), []string{"RegexRouter", `regex=shop\.(.*) | replacement=$1`}},
		{"Flatten", product(), []string{"Flatten$Value", ""}},
		{"ExtractNewRecordState", created, []string{unwrap, ""}},
	} {
		b.Run(bench.name, func(b *testing.B) {
			run := replay(b, bench.value, bench.steps...)
			b.ReportAllocs()
			for b.Loop() {
				run()
			}
		})
	}
}

// BenchmarkPath puts the chain between the two steps that every such record pays for.
func BenchmarkPath(b *testing.B) {
	b.Run("bare", func(b *testing.B) { benchmarkPath(b) })
	b.Run("three transforms", func(b *testing.B) { benchmarkPath(b, ordinaryChain...) })
}

func benchmarkPath(b *testing.B, steps ...string) {
	converter, err := connector.New(converters.JSON, nil)
	require.NoError(b, err)
	run, message := chain(b, steps...), &record.Message{Topic: defaultTopic, Value: []byte(product())}
	b.ReportAllocs()
	for b.Loop() {
		r := record.Record{Origin: message, Topic: message.Topic}
		r.Value, err = converter.Convert(context.Background(), message, connector.ValuePart)
		if err != nil {
			b.Fatal(err)
		}
		if _, err := run(&r); err != nil {
			b.Fatal(err)
		}
		vector, _ := r.Value.Get("vector")
		if _, err := vector.Vector(); err != nil {
			b.Fatal(err)
		}
	}
}
