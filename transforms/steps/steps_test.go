package steps_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func TestAStepCannotUseTheDeadLetterTopic(t *testing.T) {
	for _, step := range []settings{chain("d:Deduplicate", "state.topic=bad"), chain("k:Keywords", "list.topic=bad")} {
		_, err := newRig(t).compile(step, settings{"errors.deadletterqueue.topic.name": "bad"})
		require.ErrorContains(t, err, "dead letters")
	}
}

func TestARecordWithoutTheTextFieldsIsBad(t *testing.T) {
	broker := testenv.Broker(t)
	for _, class := range []string{"Language", "Deduplicate", "Keywords", "LinkEntities"} {
		r := rigOn(t, broker)
		config := chain("s:"+class, "fields=content")
		if class == "Keywords" || class == "LinkEntities" {
			config["transforms.s.list.file"] = r.file("list.csv", "name,type\nAda,person\n")
		}
		r.start(config).send(`a {"content":null}`, `b {"content":""}`)
		require.Equal(t, []string{"a", "b"}, r.keys(), class)
		require.ErrorContains(t, r.failure(`c {"title":"t","body":"b"}`),
			"the record has no field that transforms.s.fields names (content); it has: title, body", class)
	}
}
