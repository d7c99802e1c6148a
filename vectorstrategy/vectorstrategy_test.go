package vectorstrategy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/jsonvalue"
)

func TestAVectorUnderAnotherNameIsABadRecord(t *testing.T) {
	long := func(number string) string {
		return "[" + strings.Repeat(number+",", minLikelyDimensions-1) + number + "]"
	}
	for _, test := range []struct {
		named, value, fault string
		vectors             int
	}{
		{value: `{"embedding": [1, 2]}`, fault: `the record has no field "vector", but "embedding" looks like a vector; name it in vector.field.name`},
		{value: `{"embedding": "[1,2]"}`, fault: `"embedding" looks like a vector`},
		{value: `{"a": {"b": ` + long("0.5") + `}}`, fault: `"a.b" looks like a vector`},
		{value: `{"Vector": "AACAPw=="}`, fault: `did you mean "Vector"?`},
		{named: "title,boddy", value: `{"title": [1], "body": [2]}`, fault: `vector.fields names the field "boddy"`},
		{value: `{"scores": [0.5, 0.2], "ids": ` + long("7") + `, "embedding_model": "allMiniLML6v2abc"}`},
		{value: `{"vector": null, "embedding": [1, 2]}`},
		{named: "a,b", value: `{"a": [1], "old_vector": [2]}`, vectors: 1},
		{named: "a,b", value: `{"b": [1], "old_vector": [2]}`, vectors: 1},
		{named: "a,b", value: `{"a": null, "old_vector": [2]}`},
		{named: "title,titles", value: `{"titles": [1]}`, vectors: 1},
	} {
		strategy, err := connector.New(Field, map[string]string{namedKey: test.named})
		require.NoError(t, err)
		v, err := new(jsonvalue.Decoder).Decode([]byte(test.value))
		require.NoError(t, err)
		doc := connector.Document{Fields: v.Fields()}
		if err := strategy.AssignVectors(t.Context(), &doc); test.fault != "" {
			require.ErrorContains(t, err, test.fault)
		} else {
			require.NoError(t, err, test.value)
			require.Len(t, doc.Vectors, test.vectors, test.value)
		}
	}
}
