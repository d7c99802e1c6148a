package expression

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/internal/jsonvalue"
	"vecsink/record"
)

func sample(t testing.TB) *record.Record {
	v, err := new(jsonvalue.Decoder).Decode([]byte(`{"id":9007199254740993,"price":19.99,"name":"Zoë Åberg","tags":["b","a","b"],"none":null,
		"sizes":[3,1.5,2],"lines":[{"sku":"x","n":2},{"sku":"y","n":1},{"sku":"z"}],"at":"2024-03-01T10:30:00+02:00"}`))
	require.NoError(t, err)
	return &record.Record{
		Origin: &record.Message{Partition: 2, Offset: 7}, Topic: "orders", Timestamp: time.UnixMilli(1709281800000), Key: record.Bytes([]byte("k1")),
		Value:   record.Struct(append(v.Fields(), record.Field{Name: "total", Value: record.Decimal("12345678901234567890.10")})),
		Headers: []record.Header{{Key: "x-source", Value: record.Bytes([]byte("old"))}, {Key: "x-source", Value: record.Bytes([]byte("web"))}},
	}
}

func evaluate(source string, r *record.Record) (record.Value, error) {
	p, err := Compile(source)
	if err != nil {
		return null, err
	}
	return p.Value(r)
}

func TestResults(t *testing.T) {
	for _, c := range [][2]string{
		{`[key, topic, partition, offset, headers["x-source"], headers.other, timestamp]`, `["k1","orders",2,7,"web",null,"2024-03-01T08:30:00Z"]`},
		{`[value.a.b.c, value?.none?.x, value.tags[9], value.tags[-1], value.sizes[1], value.none == null]`, `[null,null,null,"b",1.5,true]`},
		{`[value.id + 1, value.id == 9007199254740992, value.id > 9007199254740992.5]`, `[9007199254740994,false,true]`},
		{`[9223372036854775807 + 1, -9223372036854775807 - 2, 2 ** 64, 2 ** -2, 4 ** 0.5]`, `[9223372036854775808,-9223372036854775809,18446744073709551616,0.25,2.0]`},
		{`[value.price * 3, 0.1 + 0.2 == 0.3, 7 / 2, 4 / 2, -7 % 3, 7.5 % 2, .5 + 1]`, `[59.97,true,3.5,2.0,-1,1.5,1.5]`},
		{`[value.total + 0.9, value.total > 12345678901234567890.09, round(value.total / 3, 2)]`, `[12345678901234567891.00,true,4115226300411522630.03]`},
		{`[round(2.5), round(-0.2), round(1.005, 2), floor(-1.5), ceil(1.2), int("007"), int(-1.9), float("2"), abs(-3)]`, `[3,0,1.01,-2,2,7,-1,2.0,3]`},
		{`[value.none > 1, value.none <= 1, not value.none, 1 < 2 < 3, 1 == 1.0, "1" == 1, value.none ?? "d"]`, `[false,false,true,true,true,false,"d"]`},
		{`[value.tags == ["b","a","b"], {a: 1, b: [2]} == {b: [2.0], a: 1}, {a: nil} == {b: nil}, true == false]`, `[true,true,false,false]`},
		{`["a" in value.tags, "c" not in value.tags, "id" in value, 3 in 1..3, 1 in value.none]`, `[true,true,true,true,false]`},
		{`[len(value.name), value.name[:3], value.name[-5:], indexOf(value.name, "b"), lastIndexOf("aba", "a"), len(value.none)]`, `[9,"Zoë","Åberg",5,2,0]`},
		{`[upper(value.name), lower("Å"), upper(value.none), trim(" a "), trim("-a-", "-"), trimPrefix("ab", "a"), trimSuffix("ab", "b")]`, `["ZOË ÅBERG","å",null,"a","a","b","a"]`},
		{`[split("a,b,c", ",", 2), replace("aXa", "a", "b"), repeat("ab", 2), string(value.price), string(value.tags), toJSON("a")]`, `[["a","b,c"],"bXb","abab","19.99","[\"b\",\"a\",\"b\"]","\"a\""]`},
		{`[value.name contains "ë", value.name startsWith "Z", hasSuffix(value.name, "x"), value.name matches "^\\pL+ ", value.none matches ""]`, `[true,true,false,true,false]`},
		{`[extract("no. 42", "(\\d)\\d"), extract("x", "\\d"), replaceMatches("<b>a</b>", "<(/?)b>", "[${1}]"), fromJSON('{"a":[1]}').a[0]]`, `["4",null,"[]a[/]",1]`},
		{`value.lines | filter(.n > 0) | map(string(#index) + .sku) | join("+")`, `"0x+1y"`},
		{`[all(value.lines, .n > 0), any(value.lines, .n > 1), none(value.none, true), one(value.lines, .n == 1), count(value.lines, .n != nil)]`, `[false,true,true,true,2]`},
		{`[find(value.lines, .n < 2).sku, findLast(value.lines, .n > 0).sku, findIndex(value.lines, .n == 5), sum(value.lines, .n), sum(value.sizes)]`, `["y","y",-1,3,6.5]`},
		{`[map(sortBy(value.lines, .n, "desc"), .sku), sort(value.sizes), uniq(value.tags), uniq([1, 1.0, "1"]), reverse(value.tags[:2])]`, `[["x","y","z"],[1.5,2,3],["b","a"],[1,"1"],["a","b"]]`},
		{`[reduce(1..4, #acc * #), reduce([], #acc + #, 5), map(1..2, {let a = #; map(1..2, # * a)}), flatten([1, [2, [3]]]), concat([1], nil, [2])]`, `[24,5,[[1,2],[2,4]],[1,2,3],[1,2]]`},
		{`[min(value.sizes), max(1, nil, 4), mean([1, 2]), first(value.tags), last([]), take(value.tags, 1), get(value, "price"), keys({a: 1}), values({a: 1})]`, `[1.5,4,1.5,"b",null,["b"],19.99,["a"],[1]]`},
		{
			`let d = date(value.at); [d, d == timestamp, d.Year(), d.Month(), d.Hour(), d.Format("2 Jan"), d + duration("36h"), (d - date("2024-02-29")).Hours(), now() > d]`,
			`["2024-03-01T08:30:00Z",true,2024,3,8,"1 Mar","2024-03-02T20:30:00Z",32.5,true]`,
		},
		{`[date(1000).Unix(), date("01.02.2024", "02.01.2006"), date("2024-03-01T10:30:00.25"), date(value.none).Year()]`, `[1,"2024-02-01T00:00:00Z","2024-03-01T10:30:00.25Z",null]`},
		{`if value.price > 20 { "high" } else if value.price > 10 { type(value.total) } else { "low" }`, `"decimal"`},
		{`let n = 1; {a: len(value.tags) + n, b: n}`, `{"a":4,"b":1}`},
	} {
		got, err := evaluate(c[0], sample(t))
		require.NoError(t, err, c[0])
		require.Equal(t, "["+c[1]+"]", record.List([]record.Value{got}).Text(), c[0])
	}
}

func TestMistakesAreFoundWithTheirPosition(t *testing.T) {
	for source, want := range map[string]string{
		`value.a >`:                  "line 1, column 9: unexpected token EOF",
		"value.a and\n  price > 1":   "line 2, column 3: price is unknown; write value.price",
		`"é" + uper(value.a)`:        "column 7: there is no function uper; did you mean upper?",
		`upper()`:                    "column 1: upper has too few arguments",
		`timestamp.Year(1)`:          "column 11: .Year has too many arguments: it takes 0",
		`value.a matches "(?=x)"`:    "column 17: not a pattern in RE2 syntax",
		`value.a matches value.b`:    "must be written out",
		`map(value.a, #acc)`:         "#acc is unknown",
		`$env`:                       "$env is unknown",
		`timezone("Europe/Zurich")`:  "there is no function timezone",
		`1; 2`:                       "not supported",
		strings.Repeat("1+", 40_000): "longer than the limit",
		strings.Repeat("(1<", 40) + "1" + strings.Repeat("<1)", 40): "limit of 10000 parts",
		`key matches "(abcdefgh){1000}"`:                            "limit of 5000 states",
	} {
		_, err := Compile(source)
		require.ErrorContains(t, err, want)
	}
}

func TestFaultsOfARecordNameThePlaceAndNoContent(t *testing.T) {
	for source, want := range map[string]string{
		`value.name > 3`:         "column 12: values of type text and integer have no order",
		`value.name + value.x`:   "column 12: text is needed, but this is missing or nil",
		`value.name + 1`:         "text is needed, but this is of type integer",
		`value.name and true`:    "true or false is needed",
		`value.name.first`:       "has no fields",
		`1 / 0`:                  "division by zero",
		`1 % 0`:                  "division by zero",
		`int(value.name)`:        "not a number",
		`date(value.name)`:       "not a date",
		`{a: 1, b: -value.name}`: "a finite number is needed",
		`date("2024-01-01") - date("1500-01-01")`: "292 years",
		`date("10:00 EST", "15:04 MST")`:          "ambiguous",
	} {
		_, err := evaluate(source, sample(t))
		require.ErrorContains(t, err, want, source)
		require.NotContains(t, err.Error(), "Zoë")
	}
}

func TestCostIsBounded(t *testing.T) {
	const doubled = `reduce(1..60, [#acc, #acc], [1])`
	for _, source := range []string{
		`let l = 1..3000; all(l, all(l, all(l, true)))`,
		`1..9223372036854775807`,
		`-9223372036854775807..9223372036854775807`,
		`repeat("ab", 9223372036854775807)`,
		`reduce(1..60, #acc + #acc, "x")`,
		`let s = repeat("a", 100000); replace(s, "", s)`,
		`let s = repeat("a", 1000000); join(map(1..1000, s))`,
		`let s = repeat("a", 1000000); count(1..1000, s contains "b")`,
		`split(repeat("a", 10000000), "")`,
		`repeat("a", 1000000) matches "(a?){500}b"`,
		`replaceMatches(repeat("a", 100000), "a*b|a|c{1000}", "")`,
		doubled, "string(" + doubled + ")", "flatten(" + doubled + ")", doubled + "==" + doubled,
		`reduce(1..1000, [#acc], [1])`,
		`reduce(1..60, #acc * #acc, 3)`,
		`9 ** 9 ** 9`,
		`float("1e19000") + 1`,
	} {
		_, err := evaluate(source, sample(t))
		require.Error(t, err, source)
		require.Regexp(t, "limit|levels deep|finite", err.Error(), source)
	}
}

func TestArithmeticAgreesWithFractions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		number := func() string {
			return fmt.Sprint(random.Int64()>>random.IntN(64)*int64(1-2*random.IntN(2)), []string{"", ".5", ".001"}[random.IntN(3)])
		}
		a, b := number(), number()
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		for sign, want := range map[string]*big.Rat{"+": new(big.Rat).Add(x, y), "-": new(big.Rat).Sub(x, y), "*": new(big.Rat).Mul(x, y)} {
			v, err := evaluate(a+" "+sign+" "+b, &record.Record{})
			require.NoError(t, err)
			got, _ := v.Exact()
			require.Zero(t, want.Cmp(got), "%s %s %s gave %s", a, sign, b, v.Literal())
		}
	}
}

func TestReplaceMatchesAgreesWithTheLibrary(t *testing.T) {
	for _, pattern := range []string{`a`, `a*`, `^a`, `(?m)^`, `\b`, `\ba`, `(a)|(é)`, `$`, ``, `(?i)A+?`, `b*|a`} {
		for _, text := range []string{"", "a", "baaac", "aa a\naé éa", "bab"} {
			v, err := evaluate(fmt.Sprintf("replaceMatches(%q, %q, '<$1>')", text, pattern), &record.Record{})
			require.NoError(t, err)
			require.Equal(t, regexp.MustCompile(pattern).ReplaceAllString(text, "<$1>"), v.Str(), "%q in %q", pattern, text)
		}
	}
}

func TestAResultSharesNothingWithTheRecord(t *testing.T) {
	r := sample(t)
	v, err := evaluate(`value.lines`, r)
	require.NoError(t, err)
	before := r.Value.Text()
	v.Items()[0].Fields()[0].Value = null
	require.Equal(t, before, r.Value.Text())
}

func FuzzNoExpressionPanics(f *testing.F) {
	for _, seed := range []string{
		`value.lines | map(.sku + "x") | join(",")`, `let a = 1.5e3; {b: a ** 2 % 7}`, `date(value.at).Format("2006")[1:-1]`,
		`replaceMatches(key, "\\Qa", "$0")`, `1 | sortBy(#, "desc")`, `value.tags | count()`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := evaluate(source, sample(t)); err != nil && len(source) <= maxSourceBytes {
			require.Contains(t, err.Error(), "at line")
		}
	})
}
