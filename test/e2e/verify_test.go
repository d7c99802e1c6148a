package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/test/embeddingtest"
	"vecsink/test/testenv"
)

// plantObject writes behind the connector's back.
func (s *stream) plantObject(id string, properties props, vector ...float32) {
	s.t.Helper()
	object := map[string]any{"class": s.collection, "id": id, "properties": properties, "vector": vector}
	status, reply := s.store.Do(s.t, http.MethodPost, "/v1/batch/objects", map[string]any{"objects": []any{object}})
	require.Equal(s.t, http.StatusOK, status, "%s", reply)
	require.NotContains(s.t, string(reply), `"error"`)
}

func (s *stream) dropObject(id string) {
	s.t.Helper()
	status, reply := s.store.Do(s.t, http.MethodDelete, "/v1/objects/"+s.collection+"/"+id, nil)
	require.Equal(s.t, http.StatusNoContent, status, "%s", reply)
}

// expireBefore removes partition 0's records as retention would.
func (s *stream) expireBefore(offset int64) {
	admin, err := sarama.NewClusterAdmin([]string{s.kafka.Addr}, s.kafka.Config())
	require.NoError(s.t, err)
	defer admin.Close()
	require.NoError(s.t, admin.DeleteRecords(s.name, map[int32]int64{0: offset}))
}

func TestVerifyFindsAndRepairsEachKindOfDrift(t *testing.T) {
	t.Parallel()
	s := streamOn(t, testenv.Broker(t), testenv.Weaviate(t), 3)
	s.connect(byKey, vectorInField, keys{"tasks.max": "2"})
	names := []string{"fine", "missing", "edited", "outdated", "turned", "deleted", "foreign"}
	for _, key := range names[:6] {
		s.produce(kv(key, `{"n": 1, "vector": [1, 0]}`), kv(key, `{"n": 2, "vector": [3, 4]}`))
	}
	want := s.settle(tombstone("deleted"))
	require.Equal(t, "Compared 13 records with 5 objects: no drift.\n", s.command(0, "verify", s.name).out)

	s.dropObject(idOf("missing"))
	s.plantObject(idOf("edited"), props{"n": 9}, 3, 4)
	s.plantObject(idOf("outdated"), props{"n": 1}, 1, 0)
	s.plantObject(idOf("turned"), props{"n": 2}, 4, 3)
	s.plantObject(idOf("fine"), props{"n": 2}, 0.6, 0.8)
	s.plantObject(idOf("deleted"), props{"n": 2}, 3, 4)
	s.plantObject(idOf("foreign"), props{"n": 7}, 1, 1)
	planted := s.store.Objects(t, s.collection)
	drift := map[string]string{"missing": "missing", "edited": "stale", "outdated": "stale", "turned": "stale", "deleted": "leftover", "foreign": "unattributed"}
	require.Equal(t, drift, s.findings(1, "verify").kinds(names...))
	text := s.command(1, "verify", s.name).out
	require.Regexp(t, `stale +\w+/`+idOf("edited")+`, key edited, record \w+/\d@\d+: it differs in n\n`, text)
	require.Contains(t, text, "1 missing, 3 stale, 1 leftover.")
	require.Equal(t, planted, s.store.Objects(t, s.collection), "looking changes nothing")

	repair := s.findings(0, "verify", "--repair")
	require.Equal(t, drift, repair.kinds(names...))
	require.Equal(t, 5, repair.Result.Repaired)
	want[idOf("fine")], want[idOf("foreign")] = planted[idOf("fine")], planted[idOf("foreign")]
	require.Equal(t, want, s.store.Objects(t, s.collection))
	s.awaitTasks(s.name, "RUNNING", "")

	// A pause that the user asked for outlasts a repair.
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/pause"), nil)
	require.Equal(t, map[string]string{"foreign": "leftover"}, s.findings(1, "verify", "--include-unattributed").kinds(names...))
	s.findings(0, "verify", "--include-unattributed", "--repair")
	require.NotContains(t, s.store.Objects(t, s.collection), idOf("foreign"))
	require.Contains(t, s.expect(http.StatusOK, http.MethodPost, s.path("/diff"), s.config(byKey, vectorInField)), `"state":"PAUSED"`)

	// So does the loss of everything.
	s.store.Do(t, http.MethodDelete, "/v1/schema/"+s.collection, nil)
	require.Equal(t, 5, s.findings(0, "verify", "--repair").Result.Repaired)
	require.Empty(t, s.findings(0, "verify").Findings)
}

func TestVerifySeesNoDriftInLagFiltersDeadLettersOrRetention(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, vectorInField, s.tolerant(), keys{
		"transforms": "drop", "transforms.drop.type": "Filter", "transforms.drop.predicate": "marked",
		"predicates": "marked", "predicates.marked.type": "HasHeaderKey", "predicates.marked.name": "drop",
	})
	good := func(key string) testenv.Message { return kv(key, `{"n": 1, "vector": [1, 0]}`) }
	filtered := kv("filtered", `{"n": 2, "vector": [1, 0]}`)
	filtered.Headers = map[string]string{"drop": "1"}
	s.drain(good("expired"), good("filtered"), good("unparsed"), good("refused"), good("lagging"), good("leaving"))
	s.drain(filtered, kv("unparsed", `{broken`), kv("refused", `{"n": 2, "vector": [1, 0, 0]}`))
	s.expireBefore(1)
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/pause"), nil)
	s.awaitTasks(s.name, "PAUSED", "")
	s.produce(kv("lagging", `{"n": 2, "vector": [1, 0]}`), tombstone("leaving"), good("new"))
	before := s.store.Objects(t, s.collection)

	report := s.findings(0, "verify", "--repair")
	require.Equal(t, map[string]string{"expired": "unattributed", "refused": "dead_letter"}, report.kinds("expired", "refused"))
	require.Equal(t, 3, report.Result.InFlight)
	require.Contains(t, report.Result.Notes, "records that are bad under the present config were not compared: 1; see vecsink try and vecsink dlq")
	require.Equal(t, before, s.store.Objects(t, s.collection))
}

func TestRepairLeavesWhatANewerRecordOfAnotherTopicMayHaveWritten(t *testing.T) {
	s := newStream(t)
	backfill := s.name + ".backfill"
	updated, deleted := kv("updated", `{"n": 1}`), kv("deleted", `{"n": 1}`)
	updated.Timestamp, deleted.Timestamp = time.Now().Add(-time.Hour), time.Now().Add(-time.Hour)
	s.kafka.Produce(t, backfill, updated, deleted)
	s.connect(byKey, keys{"topics": s.name + "," + backfill, "collection.mapping": s.collection})
	testenv.Eventually(t, waitTimeout, func() error {
		if s.kafka.Lag(t, "connect-"+s.name, backfill) > 0 {
			return errors.New("the backfill is not committed")
		}
		return nil
	})
	stored := s.settle(kv("updated", `{"n": 2}`), tombstone("deleted"), kv("recent", `{"n": 1}`))
	require.Empty(t, s.findings(0, "verify").Findings)
	s.expireBefore(2)
	require.Equal(t, map[string]int{"unattributed": 2}, s.findings(0, "verify", "--repair").Result.Counts)
	require.Equal(t, stored, s.store.Objects(t, s.collection))
}

func TestVerifyAndRepairAgreeWithAMovingTopicAcrossWorkers(t *testing.T) {
	t.Parallel()
	s := streamOn(t, testenv.Broker(t), testenv.Weaviate(t), 4)
	second := startWorker(t, s.kafka)
	s.connect(byKey, keys{"tasks.max": "2"})
	random, want := rand.New(rand.NewPCG(1, 1)), map[string]props{}
	change := func(count int) {
		messages := make([]testenv.Message, count)
		for i := range messages {
			key, n := fmt.Sprint("k", random.IntN(300)), random.IntN(1000)
			messages[i], want[key] = kv(key, fmt.Sprintf(`{"n": %d}`, n)), props{"n": float64(n)}
			if n%5 == 0 {
				messages[i] = tombstone(key)
				delete(want, key)
			}
		}
		s.produce(messages...)
	}
	whileMoving := func(args ...string) string {
		p := run(t, exec.Command(testenv.Binary(t), append(args, s.name, "--url", second.url)...))
		for moving := true; moving; {
			select {
			case <-p.Done():
				moving = false
			case <-time.After(10 * time.Millisecond):
				change(3)
			}
		}
		require.NoError(t, p.exit())
		return p.log()
	}
	change(1000)
	s.drain()
	for range 3 {
		require.Contains(t, whileMoving("verify", "--include-unattributed"), "no drift")
	}
	for id := range s.settle() {
		s.plantObject(id, props{"n": -1})
	}
	whileMoving("verify", "--repair")
	requireObjects(t, want, s.settle())
}

func TestVerifySeesNoDriftInHowWeaviateSpellsValues(t *testing.T) {
	overBothAPIs(t, func(t *testing.T, s *stream, api keys) {
		var properties []string
		for _, dataType := range []string{"text", "int", "number", "boolean", "date", "uuid", "blob", "geoCoordinates", "phoneNumber", "int[]", "number[]", "date[]", "uuid[]", "text[]"} {
			properties = append(properties, fmt.Sprintf(`{"name": %q, "dataType": [%q]}`, strings.Replace(dataType, "[]", "s", 1), dataType))
		}
		properties = append(properties, `{"name": "link", "dataType": ["`+s.collection+`"]}`)
		s.store.CreateCollection(t, `{"class": "`+s.collection+`", "properties": [`+strings.Join(properties, ",")+`]}`)
		s.connect(api, byKey)
		s.drain(kv(`"text": 1.50`, `{"text": 1.50}`)) // what the link points at
		for _, field := range []string{
			`"text": ""`, `"text": "<é\u2028\u0000>"`, `"text": null`, `"int": 9007199254740992`, `"number": 1e21`, `"number": 1e-7`, `"number": -0.0`,
			`"number": 0.10000000000000001`, `"boolean": "TRUE"`, `"date": "2024-10-04T12:30:00.120+02:00"`, `"date": 1700000000123`, `"date": "2024-10-04T12:30:00.123456789Z"`,
			`"uuid": "AAAAAAAA222243338444555555555555"`, `"blob": "aGk="`, `"geoCoordinates": {"lat": 52.520008123, "lon": 13.404954456}`,
			`"phoneNumber": {"input": "020 1234567", "defaultCountry": "nl"}`, `"phoneNumber": "+31 20 1234567"`, `"ints": []`, `"numbers": [0.1, 2, 1.23456789012]`,
			`"dates": ["2024-10-04T12:30:00+02:00"]`, `"uuids": ["AAAAAAAA-2222-4333-8444-555555555555"]`, `"texts": ["", "a"]`,
			`"link": [{"beacon": "weaviate://localhost/` + s.collection + "/" + idOf(`"text": 1.50`) + `"}]`, `"own": {"input": "a", "internationalFormatted": "b"}`,
			`"nested": {"a": {"b": 0.1, "c": null}, "list": [{"d": 1}, {"e": "x"}], "none": {}}`, `"place": {"latitude": 48.858370123, "longitude": 2.294481456}`,
		} {
			s.produce(kv(field, "{"+field+"}"))
		}
		s.drain()
		require.Empty(t, s.findings(0, "verify").Findings)
	})
}

func TestVerifyPassesOverAbortedAndOpenTransactions(t *testing.T) {
	testVerifyTransactions(t, newStream(t))
}

func testVerifyTransactions(t *testing.T, s *stream) {
	producer := transactionalProducer(t, s)
	s.connect(byKey)
	producer.transact("kept", producer.CommitTxn)
	producer.transact("aborted", producer.AbortTxn)
	producer.transact("lost", producer.CommitTxn)
	s.drain()
	s.dropObject(idOf("lost"))
	producer.transact("open", func() error {
		require.Equal(t, map[string]string{"lost": "missing"}, s.findings(0, "verify", "--repair").kinds("lost"))
		return producer.AbortTxn()
	})
	requireObjects(t, map[string]props{"kept": {"n": 1.0}, "lost": {"n": 1.0}}, s.settle())
}

func TestVerifyRepeatsTheVerdictsOfStepsAndWritesToKafka(t *testing.T) {
	s := newStream(t)
	s.expect(http.StatusCreated, http.MethodPut, s.path("/config"), merged(byKey, keys{
		"connector.class": "KafkaSink", "topics": s.name, "collection.mapping": s.name + ".out",
		"transforms": "once", "transforms.once.type": "Deduplicate", "transforms.once.fields": "body",
	}))
	text := func(key string) testenv.Message { return kv(key, `{"body": "One text that comes more than once."}`) }
	s.drain(text("first"), text("copy"), tombstone("first"), text("heir"))
	require.Empty(t, s.findings(0, "verify").Findings)
	s.kafka.Produce(t, s.name+".out", tombstone("heir"))
	require.Equal(t, map[string]int{"missing": 1}, s.findings(0, "verify", "--repair").Result.Counts)
	require.Empty(t, s.findings(0, "verify").Findings)
}

func TestRepairLeavesAVersionThatTheConfigCanNoLongerRead(t *testing.T) {
	s := newStream(t)
	s.connect(byKey)
	stored := s.settle(kv("a", `{"n": 1}`), kv("a", `{"n": "2", "note": "x"}`))
	s.insist(byKey, keys{"errors.tolerance": "all", "transforms": "c", "transforms.c.type": "Cast$Value", "transforms.c.spec": "note:int32"})
	report := s.findings(1, "verify", "--repair")
	require.Contains(t, report.Findings[0].Detail, "may be what the store holds")
	require.Equal(t, stored, s.store.Objects(t, s.collection))
}

func TestRepairNeverOverwritesANewerVersionAndAlwaysResumes(t *testing.T) {
	s := newStream(t)
	gate := startStoreGate(t, s.store)
	s.connect(byKey, overREST, keys{"weaviate.connection.url": gate.url})
	s.drain(kv("a", `{"n": 1}`))

	for i, moment := range []string{"/v1/objects", "/v1/objects/"} { // during the scan, and during the closer look
		s.plantObject(idOf("a"), props{"n": -1})
		repair := gate.stopAt(s, moment, "verify", "--repair")
		require.Contains(t, s.command(2, "verify", s.name).err, "is running")
		s.drain(kv("a", fmt.Sprintf(`{"n": %d}`, 2+i)))
		gate.leave <- struct{}{}
		require.NoError(t, repair.exit())
		require.Contains(t, repair.log(), "no drift")
		requireObjects(t, map[string]props{"a": {"n": float64(2 + i)}}, s.settle())
	}

	// A record that comes during the write waits for it, even if the user resumes and gives up.
	s.plantObject(idOf("a"), props{"n": -1})
	repair := gate.stopAt(s, "/v1/batch/objects", "verify", "--repair")
	s.produce(kv("a", `{"n": 4}`))
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
	repair.awaitLog("Checking the objects in question: 0 of 1")
	repair.signal(syscall.SIGINT)
	require.Error(t, repair.exit())
	require.Equal(t, "PAUSED", s.status(s.name).Tasks[0].State)
	gate.leave <- struct{}{}
	requireObjects(t, map[string]props{"a": {"n": 4.0}}, s.settle())
}

func TestVerifyFoldsUnchangedColumnsAndKnowsTenants(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, keys{"tenant.field": "shop"})
	const kept = "__debezium_unavailable_value"
	row := func(shop, body, notes string, n int) testenv.Message {
		return kv("a", fmt.Sprintf(`{"shop": %q, "body": %q, "notes": %q, "n": %d}`, shop, body, notes, n))
	}
	s.drain(row("north", "first", "first", 1), row("north", "second", kept, 2), row("north", kept, kept, 3), row("south", "own", "own", 1))
	want := s.store.TenantObjects(t, s.collection, "north")
	require.Empty(t, s.findings(0, "verify").Findings)

	s.store.Do(t, http.MethodDelete, "/v1/objects/"+s.collection+"/"+idOf("a")+"?tenant=north", nil)
	report := s.findings(0, "verify", "--repair")
	require.Len(t, report.Findings, 1)
	require.Equal(t, "north", report.Findings[0].Tenant)
	require.Equal(t, want, s.store.TenantObjects(t, s.collection, "north"))
	require.Equal(t, props{"shop": "north", "body": "second", "notes": "first", "n": 3.0}, want[idOf("a")].Properties)
}

func TestVerifyChecksChunksWithoutEmbeddingThem(t *testing.T) {
	s := newStream(t)
	embedder := embeddingtest.Start(t, embeddingtest.Options{})
	s.connect(byKey, embedder.Config("openai"), keys{"embedding.fields": "body", "chunk.size": "32", "chunk.overlap": "0"})
	names := []string{"holed", "shrunk", "deleted", "bare", "empty"}
	for _, key := range names[:4] {
		var body strings.Builder
		for i := range 20 {
			fmt.Fprintf(&body, "Sentence %d of %s goes here. ", i, key)
		}
		s.produce(kv(key, fmt.Sprintf(`{"body": %q}`, &body)))
	}
	earlier := s.settle(kv("empty", `{"body": ""}`))
	want := s.settle(kv("shrunk", `{"body": "Short."}`), tombstone("deleted"))
	texts := len(embedder.Texts())
	require.Empty(t, s.findings(0, "verify").Findings)
	require.LessOrEqual(t, len(embedder.Texts()), texts+1)

	for id, chunk := range earlier {
		switch owner := chunk.Properties["chunk_of"]; {
		case chunk.Properties["chunk_index"] != 2.0:
		case owner == idOf("holed"):
			s.dropObject(id)
		case owner == idOf("bare"):
			s.plantObject(id, chunk.Properties)
		default:
			s.plantObject(id, chunk.Properties, chunk.Vector...)
		}
	}
	require.Equal(t, map[string]string{"holed": "stale", "shrunk": "stale", "deleted": "leftover", "bare": "stale"}, s.findings(0, "verify", "--repair").kinds(names...))
	require.Equal(t, want, s.store.Objects(t, s.collection))
}

func TestVerifyChecksOnlyPresenceWhereATransformNeverRepeats(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, keys{"transforms": "at", "transforms.at.type": "Compute", "transforms.at.expression": `{at: now().Format("at 05.000000000")}`})
	s.drain(kv("kept", `{"n": 1}`), kv("lost", `{"n": 1}`))
	s.dropObject(idOf("lost"))
	report := s.findings(1, "verify")
	require.Equal(t, map[string]string{"lost": "missing"}, report.kinds("lost"))
	require.Contains(t, report.Result.Notes[0], "another result each time: 1")
}

func TestARepairCountsOnlyIfTheStoreThenHoldsIt(t *testing.T) {
	s := newStream(t)
	gate := startStoreGate(t, s.store)
	s.connect(byKey, overREST, keys{"weaviate.connection.url": gate.url})
	s.drain(kv("a", `{"n": 1}`))
	s.dropObject(idOf("a"))
	repair := gate.stopAt(s, "/v1/batch/objects", "verify", "--repair")
	gate.next.Store(new(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, idOf("a")) }))
	gate.leave <- struct{}{}
	select {
	case <-gate.reached:
	case <-repair.Done():
		t.Fatal("the object was not read back")
	}
	s.plantObject(idOf("a"), props{"n": -1})
	gate.leave <- struct{}{}
	require.Error(t, repair.exit())
	require.Contains(t, repair.log(), "1 missing; 0 repaired")
}
