package fieldnames

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/jsonvalue"
	"vecsink/record"
)

func TestCheck(t *testing.T) {
	v, err := new(jsonvalue.Decoder).Decode([]byte(`{"id":1,"title":"","sub_title":null,"page":{"body":"b"},"a.b":1,"line":1,"text_en":"e"}`))
	require.NoError(t, err)
	const has = "has: id, title, sub_title, page.body, a.b, line, text_en"
	meant := func(name, actual string) string {
		return `key names the field "` + name + `", which the record lacks; did you mean "` + actual + `"? It ` + has
	}
	for names, want := range map[string]string{
		"title": "", "sub_title": "", "sub_title.short": "", "page.body": "", "a.b": "",
		"title,summary": "", "title,titles": "", "title,text_es": "", "title,line2": "", "title,uid": "",
		"summary,page.no": "the record has no field that key names (summary, page.no); it " + has,
		"title.short":     "the record has no field that key names (title.short); it " + has,
		"id,Title":        meant("Title", "title"),
		"id,titel":        meant("titel", "title"),
		"id,titl":         meant("titl", "title"),
		"id,subTitle":     meant("subTitle", "sub_title"),
		"id,page.boddy":   meant("page.boddy", "page.body"),
		"id,pages.body":   meant("pages.body", "page.body"),
	} {
		named := strings.Split(names, ",")
		if err := Check("key", named, Missing(v, named), v); want == "" {
			require.NoError(t, err, names)
		} else {
			require.EqualError(t, err, want, names)
		}
	}
}

func TestListIsShort(t *testing.T) {
	require.Equal(t, "no fields", List(record.Struct(nil)))
	fields := make([]record.Field, maxListed+5)
	for i := range fields {
		fields[i].Name = "a"
	}
	require.Equal(t, strings.Repeat("a, ", maxListed)+"and more", List(record.Struct(fields)))
}
