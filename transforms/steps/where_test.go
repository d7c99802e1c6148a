package steps_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/config/configparser"
	"vecsink/internal/metrics"
	"vecsink/internal/pipeline"
	"vecsink/record"
	"vecsink/transforms/steps"
	"vecsink/transforms/steps/internal/expression"
)

const (
	isLive = "expression=value.live"
)

func TestAnUpdateThatFailsAFilterDeletesUnlessToldNotTo(t *testing.T) {
	for name, c := range map[string]struct {
		config settings
		want   []string
	}{
		"by default":          {nil, []string{"b"}},
		"without deletes":     {settings{"delete.enabled": "false"}, []string{"a", "b", "d"}},
		"delete.stored=false": {settings{"transforms.w.delete.stored": "false"}, []string{"a", "b"}},
	} {
		r := newRig(t).start(chain("w:Where", isLive), c.config)
		r.send(`a {"live":true}`, `b {"live":true}`, `c {}`, `d {"live":true}`)
		r.send(`a {"live":false}`, `d`)
		require.Equal(t, c.want, r.keys(), name)
		meter := metrics.Of(r.host).Stage(pipeline.TransformStage + "w")
		require.Equal(t, []int64{6, 2}, []int64{meter.In.Load(), meter.Dropped.Load()}, name)
		require.Positive(t, meter.Busy.Load())
	}
}

func TestWhereReadsKeyHeadersAndTopic(t *testing.T) {
	r := newRig(t).start(chain("w:Where", `expression=key startsWith "k" and headers.source == "web" and topic == "in"`))
	messages := r.messages(`k1 {}`, `x2 {}`, `k3 {}`, `k4 {}`)
	for _, i := range []int{0, 1, 3} {
		messages[i].Headers = []record.Header{{Key: "source", Value: record.Bytes([]byte("web"))}}
	}
	messages[3].Topic = "in2"
	require.NoError(t, r.feed(messages))
	require.Equal(t, []string{"k1"}, r.keys())
}

func TestARetractedRecordDeletesTheObjectThatLaterStepsWouldName(t *testing.T) {
	r := newRig(t).start(settings{"tenant.field": "shop"}, chain(
		"w:Where", isLive,
		"c:Compute", `expression={name: upper(value.name) + "!", id: "p" + string(value.n), shop: lower(value.owner)}`,
		"cast:Cast$Value", "spec=price:int32",
		"k:ValueToKey", "fields=id", "x:ExtractField$Key", "field=id"))
	r.send(`1 {"live":true,"n":1,"owner":"A","name":"x"}`, `2 {"live":true,"n":1,"owner":"B","name":"x"}`)
	require.Equal(t, []string{"a/p1", "b/p1"}, r.keys())
	r.send(`3 {"n":1,"owner":"B","price":"the filter is there for such records"}`)
	require.Equal(t, []string{"a/p1"}, r.keys())
}

func TestARetractedRecordWhoseKeyCannotBeMadeDeletesNothing(t *testing.T) {
	r := newRig(t).start(chain("w:Where", `expression=type(value) == "object"`, "k:ValueToKey", "fields=id", "x:ExtractField$Key", "field=id"))
	r.send(`x {"id":"7"}`, `7 [1]`)
	require.Equal(t, []string{"7"}, r.writes)
}

func TestComputeGivesADeletedRowItsKey(t *testing.T) {
	r := newRig(t).start(chain("u:ExtractNewRecordState", "delete.tombstone.handling.mode=tombstone",
		"c:Compute", `expression={id: "p" + string(value.n), loud: value.name + "!"}`, "k:ValueToKey", "fields=id", "x:ExtractField$Key", "field=id"))
	r.send(`1 {"op":"c","before":null,"after":{"n":1,"name":"x"},"source":{}}`, `1 {"op":"d","before":{"n":1,"name":null},"after":null,"source":{}}`)
	require.Equal(t, []string{"p1", "-p1"}, r.writes)
}

func TestWhereAsAPredicate(t *testing.T) {
	r := newRig(t).start(chain("m:MaskField$Value", "fields=name", "predicate=minor"),
		settings{"predicates": "minor", "predicates.minor.type": "Where", "predicates.minor.expression": "value.age < 18"})
	r.send(`a {"age":17,"name":"x"}`, `b {"age":18,"name":"y"}`, `c`)
	require.Equal(t, []string{"", "y"}, []string{r.stored("a", "name"), r.stored("b", "name")})
	require.ErrorContains(t, r.failure(`d {"age":"17","name":"z"}`), "transform m: its predicate: at line 1, column 11")
	require.Equal(t, []string{"a", "b"}, r.keys())
}

func TestCompute(t *testing.T) {
	r := newRig(t).start(chain("a:Compute", `expression={n: value.n + 1, was: value.n, copy: value.o}`, "b:Compute", "field=o.deep.sum", "expression=value.n + 0.5"))
	r.send(`a {"n":9007199254740992,"o":{"x":1}}`)
	require.Equal(t, `{"copy":{"x":1},"n":9007199254740993,"o":{"deep":{"sum":9.007199254740994E15},"x":1},"was":9007199254740992}`, r.stored("a"))
	require.ErrorContains(t, r.failure(`b {}`), "transform a: at line 1, column 13: a finite number is needed, but this is missing or nil")

	r = newRig(t).start(chain("a:Compute", "expression=1"))
	require.ErrorContains(t, r.failure(`a {}`), "set field to name a field for it")
}

func TestStepsTakePlainTextAndBytes(t *testing.T) {
	const text = "The library will stay open until nine in the evening during the whole of the winter."
	for converter, field := range map[string]string{"String": "text", "ByteArray": "data"} {
		r := newRig(t).start(settings{"value.converter": converter}, chain("w:Where", `expression=value contains "library"`, "l:Language", "c:Compute", "field=n", "expression=len(value."+field+")"))
		r.send("a "+text, "b other")
		require.Equal(t, []string{"a"}, r.keys())
		require.Equal(t, []string{"en", "84"}, []string{r.stored("a", "language"), r.stored("a", "n")})
	}
}

func TestAFieldThatIsMisspeltOrGoneFromTheSchemaIsABadRecord(t *testing.T) {
	const (
		plain    = `{"status":"active","title_en":"x"}`
		row      = `{"op":"c","after":` + plain + `,"source":{}}`
		declared = `{"schema":{"type":"struct","fields":[{"field":"status","type":"string"}]},"payload":{"status":"active"}}`
	)
	for _, c := range []struct{ expression, value, cause string }{
		{`value.staus == "active"`, plain, `did you mean "status"?`},
		{`value.stetus != "active"`, plain, `did you mean "status"?`},
		{`value["Status"] in ["active"]`, plain, `did you mean "status"?`},
		{`value.state == "active"`, row, `schema has no field "state"`},
		{`let r = value; r.state == "active"`, row, `schema has no field "state"`},
		{`value.state == "active"`, declared, `schema has no field "state"`},
		{`value.state == "active"`, plain, ""},
		{`value.title_es == "x"`, plain, ""},
		{`value?.staus == "active"`, row, ""},
		{`(value.state ?? "") == "active"`, declared, ""},
		{`value.state != nil and value.state == "active"`, declared, ""},
		{`headers.missing == "x"`, declared, ""},
	} {
		r := newRig(t).start(chain("u:ExtractNewRecordState", "w:Where", "expression="+c.expression))
		err := r.failure("k " + c.value)
		if c.cause == "" {
			require.NoError(t, err, c.expression)
			require.Equal(t, []string{"-k"}, r.writes, c.expression)
		} else {
			require.ErrorContains(t, err, c.cause, c.expression)
			require.Empty(t, r.writes, c.expression)
		}
	}

	language := chain("u:ExtractNewRecordState", "l:Language", "fields=status,body")
	require.ErrorContains(t, newRig(t).start(language).failure("k "+row), `names the field "body", which the record's schema lacks`)
	require.NoError(t, newRig(t).start(language).failure("k "+plain))
	require.NoError(t, newRig(t).start(language, settings{"optional.fields": "body"}).failure("k "+row))
}

func TestValidationNamesTheKey(t *testing.T) {
	for want, config := range map[string]settings{
		"s.expression: at line 1, column 10":                chain("s:Where", "expression=value.a +* 2"),
		"s.expression: at line 1, column 5: b is unknown":   chain("s:Compute", "expression={a: b}"),
		`s.keep: "english" is not a language`:               chain("s:Language", "keep=de,english"),
		"s.fields: name at least one":                       chain("s:Language", "fields=,"),
		`s.similarity: "90" is not a number from 0.6 to 1`:  chain("s:Deduplicate", "similarity=90"),
		"s.state.topic: connect-configs holds the worker's": chain("s:Deduplicate", "state.topic=connect-configs"),
		"s.state.topic: the connector reads in":             chain("s:Deduplicate", "state.topic=in"),
		"s.list.topic: connect-configs holds the worker's":  chain("s:Keywords", "list.topic=connect-configs"),
		"s.list.file: set exactly one":                      chain("s:LinkEntities"),
		"s.list.file: elsewhere.csv is in no folder":        chain("s:LinkEntities", "list.file=elsewhere.csv"),
		"s.url: use an address":                             chain("s:Remote", "url=example.com"),
		"s.http.headers: item 1":                            chain("s:Remote", "url=http://example.com", "http.headers=oops"),
	} {
		_, err := newRig(t).compile(config)
		require.ErrorContains(t, err, "transforms."+want)
	}
}

func TestTheManualNamesEveryStepAndFunction(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/steps.md")
	require.NoError(t, err)
	for _, step := range steps.All() {
		require.Contains(t, string(page), "`"+configparser.SimpleName(step.Class)+"`")
	}
	for _, name := range expression.Functions() {
		require.True(t, strings.Contains(string(page), "`"+name+"`") || strings.Contains(string(page), "`"+name+"("), name)
	}
}
