package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/embedding/embeddingtest"
	"vecsink/internal/testenv"
)

func mentions(r embeddingtest.Request, word string) bool {
	return slices.ContainsFunc(r.Texts, func(text string) bool { return strings.Contains(text, word) })
}

func smallTexts(count int) (messages []testenv.Message) {
	for i := range count {
		messages = append(messages, kv(fmt.Sprint("k", i), fmt.Sprintf(`{"text": "small %d"}`, i)))
	}
	return messages
}

func TestATextThatAlwaysGetsA500IsNamedAndThenADeadLetter(t *testing.T) {
	s := newStream(t)
	service := embeddingtest.Start(t, embeddingtest.Options{Intercept: func(r embeddingtest.Request) *embeddingtest.Fault {
		if mentions(r, "poison") {
			return &embeddingtest.Fault{Status: http.StatusInternalServerError, Message: "the runner has crashed"}
		}
		return nil
	}})
	s.produce(slices.Insert(smallTexts(40), 3, kv("bad", `{"text": "poison"}`))...)
	// This interval leaves time to see the status.
	s.connect(byKey, s.tolerant(), service.Config("openai"), keys{"retry.interval": "3000"})
	s.awaitTasks(s.name, "RUNNING", "partition 0, offset 3: .*fails on this text")
	s.connect(byKey, s.tolerant(), service.Config("openai"), keys{"retry.interval": "10"})
	require.Len(t, s.settle(), 40)
	require.Len(t, s.deadLetters(), 1)
	require.Contains(t, s.deadLetters()["bad"], "the runner has crashed")
}
