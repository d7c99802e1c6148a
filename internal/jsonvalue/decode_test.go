package jsonvalue

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"vecsink/internal/limits"
	"vecsink/record"
)

// plain returns v as encoding/json would decode it.
func plain(v record.Value) any {
	switch v.Kind() {
	case record.KindNull:
		return nil
	case record.KindBool:
		return v.Bool()
	case record.KindString:
		return v.Str()
	case record.KindList:
		items := []any{}
		for _, item := range v.Items() {
			items = append(items, plain(item))
		}
		return items
	case record.KindStruct:
		fields := map[string]any{}
		for _, f := range v.Fields() {
			if _, twice := fields[f.Name]; twice {
				panic("a repeated field: " + f.Name)
			}
			fields[f.Name] = plain(f.Value)
		}
		return fields
	default:
		return v.Float()
	}
}

func FuzzDecodeAgreesWithEncodingJSON(f *testing.F) {
	var wide strings.Builder
	for i := range 100 {
		wide.WriteString(`"f` + strconv.Itoa(i%40) + `":` + strconv.Itoa(i) + ",")
	}
	for _, seed := range []string{
		`{"a": [1, -2.5e3 ,0], "b": {"c": [true, null, "x\u00e9\n\ud83d\ude42"]}, "a": [[1], [], [2, false]]}`, "{" + wide.String() + `"z":0}`,
		`[0.5,-0.25, 1.5e3,0.12345678901234567,1.,2]                                `, `[0.5,-0.25, 1.5e3,0.12345678901234567]                                `, `[1, "2"]`, `[1, null]`, `[1, true]`, ` [ 1 ] `, `[1,]`, `[1 2]`, `{"a":1,}`, `{"a" 1}`, `[01]`, `[1.]`, `[-]`, `[NaN]`, `nul`, `1 2`, `{} x`, `{} {`, `1 -`, `1 "`, ``, `"\x"`,
	} {
		f.Add([]byte(seed))
	}
	var decoder Decoder
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := decoder.Decode(data)
		if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > limits.MaxDepth {
			return
		}
		data = TrimByteOrderMark(data)
		require.Equal(t, json.Valid(data), err == nil, "%q: %v", data, err)
		var want any
		// encoding/json changes invalid UTF-8 and lone surrogates, and refuses numbers out of range.
		if json.Unmarshal(data, &want) == nil && utf8.Valid(data) && !strings.Contains(fmt.Sprint(want), "\ufffd") {
			require.Equal(t, want, plain(v))
		}
	})
}

func TestNestingIsLimited(t *testing.T) {
	nested := func(depth int) []byte { return []byte(strings.Repeat("[1,", depth) + "1" + strings.Repeat("]", depth)) }
	_, err := new(Decoder).Decode(nested(limits.MaxDepth))
	require.NoError(t, err)
	for _, depth := range []int{limits.MaxDepth + 1, 100_000} {
		_, err = new(Decoder).Decode(nested(depth))
		require.ErrorIs(t, err, limits.ErrTooDeep)
	}
}

func TestPythonsWordsAreNamedWhereTheyAreRefused(t *testing.T) {
	_, err := new(Decoder).Decode([]byte(`{"a": [1, NaN]}`))
	require.ErrorContains(t, err, `field "a[1]": JSON has no NaN`)
}
