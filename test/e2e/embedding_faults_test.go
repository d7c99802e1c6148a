package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/embeddingtest"
	"vecsink/test/testenv"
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

func TestALongTextDoesNotHoldUpOtherKeys(t *testing.T) {
	s := newStream(t)
	arrived, release := make(chan struct{}, 1000), make(chan struct{})
	service := embeddingtest.Start(t, embeddingtest.Options{Intercept: func(r embeddingtest.Request) *embeddingtest.Fault {
		if mentions(r, "lengthy") {
			arrived <- struct{}{}
			select {
			case <-release:
			case <-t.Context().Done():
			}
		}
		return nil
	}})
	s.connect(byKey, service.Config("openai"), keys{"embedding.batch.size": "16", "max.in.flight.bytes": "1000000"})
	s.drain(kv("first", `{"text": "first"}`))
	var long strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&long, "A lengthy sentence %d. ", i)
	}
	s.produce(kv("long", `{"text": "`+long.String()+`"}`))
	<-arrived
	// The others are twice max.in.flight.bytes together, so they need the room of those that are done.
	others := smallTexts(40)
	for i := range others {
		others[i].Value = fmt.Appendf(nil, `{"text": "small %d", "notes": %q}`, i, strings.Repeat("note ", 10_000))
	}
	s.produce(append(others, kv("long", `{"text": "short again"}`))...)
	testenv.Eventually(t, waitTimeout, func() error {
		if n := len(s.store.Objects(t, s.collection)); n != 41 {
			return fmt.Errorf("%d objects", n)
		}
		return nil
	})
	close(release)
	objects := s.settle()
	require.Len(t, objects, 42)
	require.Equal(t, "short again", objects[idOf("long")].Properties["text"])
}
