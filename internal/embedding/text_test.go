package embedding

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/test/embeddingtest"
)

func TestWhichTextIsEmbedded(t *testing.T) {
	const book = `{"title": " Emma ", "year": 1815, "tags": ["love", null, "town"], "by": {"name": "Austen"}, "note": null, "text": "plain", "secret": "s"}`
	for _, test := range []struct{ fields, template, value, want, fault string }{
		{value: book, want: "plain"},
		{fields: "title, note, absent, tags, by.name", value: book, want: "Emma\n\nlove, town\n\nAusten"},
		{template: "${title} (${year}) by {{ by.name }}${note}", value: book, want: "Emma (1815) by Austen"},
		{template: "Title: ${title}", value: `{"title": "${secret}", "secret": "s"}`, want: "Title: ${secret}"},
		{template: "Note: ${note}", value: book},
		{template: "${title}: ${reviews.by.name}", value: `{"title": "Emma", "reviews": [{"by": {"name": "Al"}}, {"by": null}, {"by": {"name": "Bo"}}]}`, want: "Emma: Al, Bo"},
		{fields: "reviews.text", value: `{"reviews": []}`},
		{fields: "reviews.txt", value: `{"reviews": [{"text": "good"}]}`, fault: "no field that embedding.fields names (reviews.txt)"},
		{fields: "note.short", value: book},
		{fields: "title,body", value: `{"title": " "}`},
		{fields: "absent", value: book, fault: "no field that embedding.fields names (absent); it has: title, year, tags, by.name, note, text, secret"},
		{template: "${a} ${b}", value: `{"c": "d"}`, fault: "no field that embedding.template names (a, b); it has: c"},
		{value: `{"title": "Emma"}`, fault: "name those to embed in embedding.fields, from: title"},
		{fields: "title,Year", value: book, fault: `did you mean "year"?`},
		{fields: "titel,year", value: book, fault: `did you mean "title"?`},
		{fields: "titles", value: book, fault: `did you mean "title"?`},
		{fields: "chunk_text", value: `{"chunk_text": "mine"}`, fault: "rename the field"},
	} {
		service := embeddingtest.Start(t, embeddingtest.Options{})
		w := newWriter(t, service, newMemorySink(), textFieldsKey, test.fields, templateKey, test.template, "chunk.size", "")
		if _, err := w.prepare("k", test.value); test.fault != "" {
			require.ErrorContains(t, err, test.fault)
			continue
		}
		w.write("k", test.value)
		require.Equal(t, test.want, strings.Join(service.Texts(), "|"))
	}
	for _, template := range []string{"no field", "${}", "${a} ${b"} {
		_, err := connector.New(plugin, map[string]string{templateKey: template})
		require.ErrorContains(t, err, "name each field as ${name}")
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("${a} and {{ .a }}, ${b}")
	f.Fuzz(func(t *testing.T, template string) {
		stage, err := connector.New(plugin, map[string]string{templateKey: template})
		if err != nil {
			return
		}
		source := stage.text
		require.Empty(t, source.of(nil))
		require.Contains(t, source.of([]record.Field{{Name: source.fields[0], Value: record.String("its value")}}), "its value")
	})
}

func TestAMissingFieldIsABadRecordIfOtherProseWouldBeLeftOut(t *testing.T) {
	const sentence = `"A captain hunts a white whale across the sea."`
	service := embeddingtest.Start(t, embeddingtest.Options{})
	w := newWriter(t, service, newMemorySink(), textFieldsKey, "title,body")
	// Earlier records with both fields must not make a later rename pass.
	w.write("k", `{"title": "Moby-Dick", "body": `+sentence+`, "notes": `+sentence+`}`)

	renamed := map[string]string{
		"content":    `{"title": "Moby-Dick", "content": ` + sentence + `}`,
		"page.text":  `{"title": "Moby-Dick", "page": {"text": ` + sentence + `}}`,
		"paragraphs": `{"title": "Moby-Dick", "paragraphs": [{"text": ` + sentence + `}]}`,
		"honbun":     `{"title": "白鯨", "honbun": "船長は海を越えて白い鯨を追いかけます。"}`,
	}
	for field, value := range renamed {
		_, err := w.prepare("k", value)
		require.ErrorContains(t, err, `embedding.fields names the field "body", which the record lacks, while its field "`+field+`" holds text`)
		require.ErrorContains(t, err, "optional.fields")
	}
	for _, value := range []string{
		`{"title": ` + sentence + `}`,
		`{"title": {"en": ` + sentence + `}}`,
		`{"title": "Moby-Dick", "body": null, "notes": ` + sentence + `}`,
		`{"title": "Moby-Dick", "by": "Herman Melville", "seen": "Mon Jan 4 17:03:03 UTC 2027", "tags": ["a", "b", "c", "d", "e", "f", "g", "h"]}`,
	} {
		w.write("k", value)
	}

	w.stage.host.OptionalFields = []string{"body"}
	for _, value := range renamed {
		w.write("k", value)
	}
}
