package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/fluviotest"
	"vecsink/test/testenv"
)

// drainFluvio appends one batch to a partition, and waits until the connector has committed up to next.
func (s *fluvioStream) drainFluvio(partition int, next int, messages ...testenv.Message) {
	s.t.Helper()
	s.cluster.Produce(s.t, s.name, partition, fluviotest.Zstd, messages...)
	s.awaitAnswer(s.path("/offsets"), fmt.Sprintf(`{"kafka_offset":%d},"partition":{"kafka_partition":%d,`, next, partition))
}

func TestVerifyAndTryReadFluvio(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.Start(t)
	s := newFluvioStream(t, cluster, cluster.NewTopic(t, 2))
	config := merged(s.source(), byKey, keys{"tasks.max": "2", "fluvio.empty.is.tombstone": "true"})
	s.connect(config)
	s.drainFluvio(0, 3, kv("fine", `{"n": 1}`), kv("outdated", `{"n": 1}`), kv("deleted", `{"n": 1}`))
	s.drainFluvio(1, 1, kv("missing", `{"n": 1}`))
	s.drainFluvio(0, 5, kv("outdated", `{"n": 2}`), kv("deleted", ""))
	require.Equal(t, "Compared 6 records with 3 objects: no drift.\n", s.command(0, "verify", s.name).out)

	s.dropObject(idOf("missing"))
	s.plantObject(idOf("outdated"), props{"n": 1})
	s.plantObject(idOf("deleted"), props{"n": 1})
	names := []string{"fine", "missing", "outdated", "deleted"}
	drift := map[string]string{"missing": "missing", "outdated": "stale", "deleted": "leftover"}
	require.Equal(t, drift, s.findings(1, "verify").kinds(names...))
	require.Equal(t, 3, s.findings(0, "verify", "--repair").Result.Repaired)
	want := map[string]props{"fine": {"n": 1.0}, "missing": {"n": 1.0}, "outdated": {"n": 2.0}}
	requireObjects(t, want, s.store.Objects(t, s.collection))

	// The tasks go on after the repair, and the newest record is the one that is tried.
	s.drainFluvio(1, 2, kv("newest", `{"n": 3}`))
	file, _ := tryFiles(t, s.config(config), "")
	trial := decode[trialReport](t, s.command(0, "try", file, "-n", "1", "--json").out)
	require.Len(t, trial.Records, 1)
	require.Equal(t, idOf("newest"), trial.Records[0].Objects[0].ID)
	require.Equal(t, props{"n": 3.0}, trial.Records[0].Objects[0].Fields)
}

func TestDeadLettersOfFluvioAreReplayed(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.Start(t)
	s := newFluvioStream(t, cluster, cluster.NewTopic(t, 1))
	s.store.CreateCollection(t, `{"class": "`+s.collection+`", "properties": [{"name": "size", "dataType": ["text"]}]}`)
	base := merged(s.source(), byKey, s.tolerant())
	s.connect(base, castingSizes)
	s.drainFluvio(0, 3, sizeRecord("new", "small"), sizeRecord("overtaken", "medium"), sizeRecord("overtaken", "2"))
	require.Equal(t, map[string]int{"bad": 2}, s.findings(1, "dlq", "replay").Result.Counts)

	s.connect(base)
	want := map[string]string{"new": "replayed", "overtaken": "superseded"}
	require.Equal(t, want, s.findings(0, "dlq", "replay").kinds("new", "overtaken"))
	requireObjects(t, map[string]props{"new": {"size": "small"}, "overtaken": {"size": "2"}}, s.store.Objects(t, s.collection))
	require.Empty(t, s.findings(0, "verify").Findings)
}

func TestChangeEventsInFluvioAreMadeWholeAndATruncateIsRefused(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.Start(t)
	s := newFluvioStream(t, cluster, cluster.NewTopic(t, 1))
	s.connect(s.source(), byKey, unwrapped)
	s.drainFluvio(0, 2, event("k", "c", props{"n": 1, "body": longText("x")}), event("k", "u", props{"n": 2, "body": unavailable}))
	want := map[string]props{"k": {"n": 2.0, "body": longText("x")}}
	requireObjects(t, want, s.store.Objects(t, s.collection))

	s.dropObject(idOf("k"))
	require.Equal(t, 1, s.findings(0, "verify", "--repair").Result.Repaired)
	requireObjects(t, want, s.store.Objects(t, s.collection))

	cluster.Produce(t, s.name, 0, fluviotest.Plain, event("", "t", nil))
	s.awaitTasks(s.name, "FAILED", "truncate.policy=ignore")
}
