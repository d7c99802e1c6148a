package e2e

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

type lettersReport struct {
	Letters, Others int
	Truncated       bool
	Notes           []string
	Causes          []struct {
		Cause, Stage string
		Count        int
		Examples     []struct{ Origin, Key, Value string }
	}
}

var castingSizes = keys{"transforms": "cast", "transforms.cast.type": "Cast$Value", "transforms.cast.spec": "size:int32"}

func sizeRecord(key, size string) testenv.Message { return kv(key, `{"size": "`+size+`"}`) }

func TestDeadLettersAreGroupedAndReplayedWithAndWithoutHeaders(t *testing.T) {
	for _, headers := range []bool{true, false} {
		t.Run(strconv.FormatBool(headers), func(t *testing.T) {
			s := newStream(t)
			s.store.CreateCollection(t, `{"class": "`+s.collection+`", "properties": [{"name": "size", "dataType": ["text"]}]}`)
			base := merged(byKey, s.tolerant(), keys{"errors.deadletterqueue.context.headers.enable": strconv.FormatBool(headers)})
			s.connect(base, castingSizes)
			require.Contains(t, s.command(0, "dlq", "list", s.name).out, "0 dead letters")
			require.Equal(t, "Dead letters: none.\n", s.command(0, "dlq", "replay", s.name).out)
			s.drain(
				sizeRecord("new", "small"),
				sizeRecord("updated", "1"), sizeRecord("updated", "large"),
				sizeRecord("overtaken", "medium"), sizeRecord("overtaken", "2"),
				sizeRecord("deleted", "tiny"), tombstone("deleted"),
				kv("broken", `{broken`),
			)
			others := sizeRecord("others", "huge")
			others.Headers = map[string]string{"__connect.errors.connector.name": "another"}
			s.kafka.Produce(t, s.name+".dead", others)

			list := decode[lettersReport](t, s.command(0, "dlq", "list", s.name, "--json", "--examples", "2").out)
			require.Equal(t, []int{5, 1, 2}, []int{list.Letters, list.Others, len(list.Causes)})
			cast := list.Causes[0]
			require.Equal(t, []any{4, "TRANSFORMATION", 2}, []any{cast.Count, cast.Stage, len(cast.Examples)})
			require.Contains(t, cast.Cause, `"size"`)
			require.Equal(t, headers, cast.Examples[1].Origin == s.name+"/0@5")
			require.Equal(t, headers, len(list.Notes) == 0)
			require.Contains(t, s.command(0, "dlq", "list", s.name, "--limit", "2").out, "raise --limit")
			require.Equal(t, map[string]int{"bad": 5}, s.findings(1, "dlq", "replay").Result.Counts)

			s.connect(base)
			names := []string{"new", "updated", "overtaken", "deleted"}
			want := map[string]string{"new": "replayed", "updated": "replayed", "overtaken": "superseded", "deleted": "superseded", "letter 0@4": "bad"}
			before := s.settle()
			require.Equal(t, want, s.findings(1, "dlq", "replay", "--dry-run").kinds(names...))
			require.Equal(t, map[string]int{"dead_letter": 2}, s.findings(0, "verify").Result.Counts)
			require.Equal(t, before, s.settle())

			require.Equal(t, want, s.findings(1, "dlq", "replay").kinds(names...))
			requireObjects(t, map[string]props{"new": {"size": "small"}, "updated": {"size": "large"}, "overtaken": {"size": "2"}}, s.settle())
			require.Empty(t, s.findings(0, "verify").Findings)

			after := s.settle(sizeRecord("updated", "newer"))
			want["new"], want["updated"] = "present", "superseded"
			require.Equal(t, want, s.findings(1, "dlq", "replay").kinds(names...))
			require.Equal(t, after, s.settle())
			require.Len(t, s.kafka.ReadAll(t, s.name+".dead"), 6, "a replay adds no letters")
		})
	}
}

func TestAnExpiredRecordIsReplayedOnlyWhereNothingNewerCanHaveBeen(t *testing.T) {
	s := newStream(t)
	s.store.CreateCollection(t, `{"class": "`+s.collection+`", "properties": [{"name": "size", "dataType": ["text"]}]}`)
	base := merged(byKey, s.tolerant())
	s.connect(base, castingSizes)
	s.drain(sizeRecord("absent", "small"), sizeRecord("held", "large"), sizeRecord("held", "2"), sizeRecord("later", "tiny"), sizeRecord("later", "3"))
	s.expireBefore(4)
	s.kafka.Produce(t, s.name+".dead", sizeRecord("stranger", "huge"))
	names := []string{"absent", "held", "later"}

	s.connect(base)
	want := map[string]string{"absent": "unplaced", "held": "unplaced", "later": "superseded", "letter 0@3": "unplaced"}
	require.Equal(t, want, s.findings(1, "dlq", "replay").kinds(names...), "a tombstone may have expired")
	s.connect(base, keys{"delete.enabled": "false"})
	want["absent"] = "replayed"
	require.Equal(t, want, s.findings(1, "dlq", "replay").kinds(names...))
	requireObjects(t, map[string]props{"absent": {"size": "small"}, "held": {"size": "2"}, "later": {"size": "3"}}, s.settle())
}

func TestAReplayWithoutHeadersOrKeysGivesTheTasksOwnIDs(t *testing.T) {
	s := newStream(t)
	base := merged(s.tolerant(), keys{"errors.deadletterqueue.context.headers.enable": "false"})
	s.connect(base, castingSizes)
	s.drain(sizeRecord("", "small"), sizeRecord("", "small"))
	s.connect(base)
	require.Contains(t, s.command(0, "dlq", "replay", s.name).out, "Dead letters: 2 replayed.")
	replayed := s.settle()
	require.Len(t, replayed, 2)

	s.expect(http.StatusNoContent, http.MethodPut, s.path("/stop"), nil)
	s.expect(http.StatusOK, http.MethodDelete, s.path("/offsets"), nil)
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
	require.Equal(t, replayed, s.settle())
}
