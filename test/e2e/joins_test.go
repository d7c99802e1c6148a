package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// withoutEmpty removes the nulls and empty lists from decoded JSON.
func withoutEmpty(v any) any {
	switch v := v.(type) {
	case props:
		for name, value := range v {
			if withoutEmpty(value) == nil {
				delete(v, name)
			}
		}
	case []any:
		if len(v) == 0 {
			return nil
		}
		for _, item := range v {
			withoutEmpty(item)
		}
	}
	return v
}

// A joinedStream is a stream of products, with topics of their brands and reviews.
type joinedStream struct {
	*stream
	brands, reviews string
	joins           keys
}

func newJoinedStream(t *testing.T) *joinedStream {
	s := &joinedStream{stream: newStream(t)}
	s.brands, s.reviews = s.name+".brands", s.name+".reviews"
	s.kafka.CreateTopic(t, s.brands, 2)
	s.kafka.CreateTopic(t, s.reviews, 1)
	s.joins = merged(byKey, keys{
		"tasks.max": "2", "joins": "brand,reviews",
		"joins.brand.topic": s.brands, "joins.brand.on": "brand_id=id", "joins.brand.fields": "name",
		"joins.reviews.topic": s.reviews, "joins.reviews.on": "sku=product", "joins.reviews.many": "true", "joins.reviews.fields": "text",
	})
	s.produce(kv("1", `{"sku": 1, "brand_id": 7}`), kv("2", `{"sku": 2, "brand_id": 8}`))
	s.kafka.Produce(t, s.brands, kv("7", `{"id": 7, "name": "Acme"}`))
	s.kafka.Produce(t, s.reviews, kv("a", `{"product": 2, "text": "good"}`), kv("b", `{"product": 2, "text": "fine"}`))
	return s
}

// requireJoined waits until no topic has lag, and then requires these objects, but for their own fields.
func (s *joinedStream) requireJoined(want map[string]props) {
	s.t.Helper()
	s.drain()
	testenv.Eventually(s.t, waitTimeout, func() error {
		for _, topic := range []string{s.brands, s.reviews} {
			if lag := s.kafka.Lag(s.t, "connect-"+s.name, topic); lag != 0 {
				return fmt.Errorf("%s lags by %d: %+v", topic, lag, s.status(s.name))
			}
		}
		return nil
	})
	objects := s.store.Objects(s.t, s.collection)
	for _, o := range objects {
		delete(o.Properties, "sku")
		delete(o.Properties, "brand_id")
		withoutEmpty(o.Properties)
	}
	requireObjects(s.t, want, objects)
}

var twoReviews = []any{props{"text": "good"}, props{"text": "fine"}}

func TestJoinedRowsAreKeptCurrentAndTheCommandsAgree(t *testing.T) {
	s := newJoinedStream(t)
	configFile, _ := tryFiles(t, s.config(s.joins, keys{"name": s.name}), "")
	tried := s.command(0, "try", configFile).out
	require.Contains(t, tried, "Acme", "before the connector exists, the joined topics are read")
	require.NotContains(t, tried, s.brands)

	s.connect(s.joins)
	s.requireJoined(map[string]props{"1": {"brand": props{"name": "Acme"}}, "2": {"reviews": twoReviews}})
	s.command(0, "verify", s.name)
	s.kafka.Produce(t, s.brands, kv("7", `{"id": 7, "name": "Apex"}`), kv("8", `{"id": 8, "name": "Bolt"}`))
	s.kafka.Produce(t, s.reviews, kv("a", `{"product": 1, "text": "good"}`), tombstone("b"))
	want := map[string]props{"1": {"brand": props{"name": "Apex"}, "reviews": twoReviews[:1]}, "2": {"brand": props{"name": "Bolt"}}}
	s.requireJoined(want)
	s.command(0, "verify", s.name)

	s.store.Do(t, http.MethodPatch, "/v1/objects/"+s.collection+"/"+idOf("2"), props{"properties": props{"brand": props{"name": "Wrong"}}})
	require.Equal(t, map[string]string{"2": "stale"}, s.findings(1, "verify").kinds("1", "2"))
	s.command(0, "verify", s.name, "--repair")
	s.requireJoined(want)

	refusal := s.expect(http.StatusBadRequest, http.MethodPut, s.path("/config"), s.config(s.joins, keys{"joins.reviews.limit": "1"}))
	require.Contains(t, refusal, "joins.reviews.limit")
}

func TestARewriteThatWasADeadLetterIsReplayedWithItsJoinedRows(t *testing.T) {
	s := newJoinedStream(t)
	picky := keys{"transforms": "c", "transforms.c.type": "Compute", "transforms.c.expression": `{n: value.brand == null || value.brand.name != "Apex" ? 1 : 1 / 0}`}
	s.connect(s.joins, s.tolerant(), picky)
	s.requireJoined(map[string]props{"1": {"n": 1.0, "brand": props{"name": "Acme"}}, "2": {"n": 1.0, "reviews": twoReviews}})
	s.kafka.Produce(t, s.brands, kv("7", `{"id": 7, "name": "Apex"}`))
	s.requireJoined(map[string]props{"1": {"n": 1.0, "brand": props{"name": "Acme"}}, "2": {"n": 1.0, "reviews": twoReviews}})
	require.Contains(t, s.deadLetters()["1"], "zero")

	s.connect(s.joins, s.tolerant(), picky, keys{"transforms.c.expression": `{n: 1}`})
	s.command(0, "dlq", "replay", s.name)
	s.requireJoined(map[string]props{"1": {"n": 1.0, "brand": props{"name": "Apex"}}, "2": {"n": 1.0, "reviews": twoReviews}})
}

func TestAMainRecordThatTheJoinsNeverSavedIsNotReplayed(t *testing.T) {
	s := newJoinedStream(t)
	ownConverters := keys{"joins.brand.value.converter": "JsonConverter", "joins.reviews.value.converter": "JsonConverter"}
	s.connect(s.joins, s.tolerant(), ownConverters, keys{"value.converter": "StringConverter"})
	s.requireJoined(map[string]props{})
	s.connect(s.joins, s.tolerant(), ownConverters)
	require.Contains(t, s.command(1, "dlq", "replay", s.name).out, "only a task can save it")
	s.requireJoined(map[string]props{})
}
