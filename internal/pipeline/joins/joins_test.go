package joins_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/pipeline"
	"vecsink/internal/pipeline/joins"
	"vecsink/internal/source"
	"vecsink/record"
)

// smallShop has four products. Its tasks are not started.
func smallShop(t *testing.T) *shop {
	t.Parallel()
	s := newShop(newWorld(t, 1))
	for id := 1; id <= 4; id++ {
		s.set("products", id, columns{"brand_id": 1 + id/4})
		s.set("reviews", id, columns{"product_id": id, "stars": 3, "text": "fine", "votes": 0})
	}
	s.set("brands", 1, columns{"name": "Acme", "phone": "1"})
	s.set("brands", 2, columns{"name": "Bolt", "phone": "2"})
	s.set("links", 1, columns{"product_id": 2, "shop": 1, "tag_id": 7})
	s.set("links", 2, columns{"product_id": 4, "shop": 1, "tag_id": 7})
	s.set("links", 3, columns{"product_id": 3, "shop": 2, "tag_id": 7})
	s.set("tags", 7, columns{"shop": 1, "name": "outdoor"})
	return s
}

func TestAChangeRewritesExactlyTheDocumentsThatItAffects(t *testing.T) {
	s := smallShop(t)
	s.start(3)
	require.ElementsMatch(t, []string{"1", "2", "3", "4"}, s.requireJoined(), "the first load writes each document once")
	require.JSONEq(t, `{"id":4, "brand_id":2, "brand":{"name":"Bolt"}, "reviews":[{"id":4,"text":"fine"}], "links":[{"id":2,"tag":{"name":"outdoor"}}]}`, s.documents()["4"])
	for _, step := range []struct {
		name   string
		change func()
		writes string
	}{
		{"a renamed brand", func() { s.set("brands", 1, columns{"name": "Apex"}) }, "1 2 3"},
		{"a field that is not kept", func() { s.set("brands", 1, columns{"phone": "9"}) }, ""},
		{"a review that moves", func() { s.set("reviews", 1, columns{"product_id": 4}) }, "1 4"},
		{"a field to sort by", func() { s.set("reviews", 4, columns{"stars": 5}) }, "4"},
		{"a tag behind the link table", func() { s.set("tags", 7, columns{"name": "hiking"}) }, "2 4"},
		{"a child before its parent", func() { s.set("reviews", 9, columns{"product_id": 5, "stars": 1, "text": "early"}) }, ""},
		{"that parent", func() { s.set("products", 5, columns{"brand_id": nil}) }, "5"},
		{"a deleted brand", func() { s.remove("brands", 2) }, "4"},
		{"a truncate", func() { s.truncate("tags") }, "2 4"},
	} {
		step.change()
		require.ElementsMatch(t, strings.Fields(step.writes), s.requireJoined(), step.name)
	}
	require.NoError(t, s.stop())
	s.start(2)
	s.set("reviews", 2, columns{"text": "good"})
	require.Equal(t, []string{"2"}, s.requireJoined(), "a handover repeats no rewrite")
}

func TestPlainRowsMatchAcrossNumberTypesAndUseTheirOwnConverter(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	maps.Copy(w.config, keys{"joins": "brand", "joins.brand.on": "brand=id", "joins.brand.key.converter": "StringConverter"})
	w.produce("brands", 0, []byte("not JSON"), []byte(`{"id": 7, "name": "Acme"}`))
	for id, brand := range []string{`7`, `7.0`, `"7"`, `7.5`, `null`} {
		w.produce("products", id, id, []byte(`{"brand": `+brand+`}`))
	}
	w.start(1)
	w.drain()
	acme, none := `{"brand":{"name":"Acme"}}`, `{"brand":null}`
	require.Equal(t, keys{"0": acme, "1": acme, "2": acme, "3": none, "4": none}, w.documents())
	w.produce("brands", 0, []byte("not JSON"), nil)
	w.drain()
	require.Equal(t, none, w.documents()["0"])
}

func TestAnOlderRecordInAnotherPartitionDoesNotBringARowBack(t *testing.T) {
	s := smallShop(t)
	s.produce("brands", 0, 1, nil) // its earlier record is in partition 1, which is loaded later
	delete(s.tables["brands"], 1)
	s.start(1)
	s.requireJoined()
}

func TestOtherChangesPassALongRewrite(t *testing.T) {
	s := smallShop(t)
	s.config["max.in.flight.bytes"] = "100000"
	s.pollsAll = true
	const many = 12_000
	for id := 10; id < 10+many; id++ {
		s.set("products", id, columns{"brand_id": 1})
	}
	// The store is slow while the two other changes are awaited, so that the result does not depend on the machine's speed.
	var awaited, written atomic.Int64
	s.beforeWrite = func(docs []*connector.Document) map[int]error {
		written.Add(int64(len(docs)))
		for _, doc := range docs {
			if key := doc.Key.Text(); key == "4" || key == "5" {
				awaited.Add(-1)
			}
		}
		if awaited.Load() > 0 {
			time.Sleep(time.Duration(len(docs)) * 2 * time.Millisecond)
		}
		return nil
	}
	s.start(1)
	s.drain()
	awaited.Store(2)
	written.Store(0)
	s.set("brands", 1, columns{"name": "Apex"})
	s.await("the first rewrite", func() bool { return written.Load() > 0 })
	s.set("brands", 2, columns{"name": "Nut"})
	s.set("products", 5, columns{"brand_id": nil})
	writes := s.requireJoined()
	require.Len(t, writes, many+3+2)
	require.Less(t, max(slices.Index(writes, "4"), slices.Index(writes, "5")), many*3/4)
}

func TestATruncateRemovesRowsWhoseRecordsHaveExpired(t *testing.T) {
	s := smallShop(t)
	s.set("products", 1, columns{"note": "a secret"})
	s.start(2)
	s.drain()
	s.expire()
	s.truncate("reviews")
	s.set("reviews", 2, columns{"product_id": 3, "stars": 1, "text": "new"})
	s.requireJoined()
	require.NoError(t, s.stop())

	// The worker dies between saving the truncate and deleting the documents.
	s.expire()
	s.beforeWrite = func([]*connector.Document) map[int]error {
		s.locked(s.tasks[0].crash)
		return nil
	}
	s.start(1)
	s.truncate("products")
	<-s.tasks[0].ended
	require.NoError(t, s.stop())
	require.Len(t, s.documents(), 4)
	s.beforeWrite = nil
	s.start(2)
	s.set("brands", 1, columns{"name": "Apex"})
	s.requireJoined()
	require.NoError(t, s.stop())
	s.expire()
	for _, e := range s.changelog {
		require.NotContains(t, string(e.Value), "a secret", "the state keeps nothing of a truncated row")
	}
}

func TestATruncateThatIsReadLateSparesLaterRowsWhoseRecordsHaveExpired(t *testing.T) {
	s := smallShop(t)
	clear(s.tables["reviews"])
	truncate := s.event("reviews", "t", nil, nil)
	s.set("reviews", 5, columns{"product_id": 1, "stars": 1, "text": strings.Repeat("long ", 1000)})
	s.start(1)
	s.drain()
	s.expire()
	s.produce("reviews", 0, nil, truncate)
	s.requireJoined()
	s.set("reviews", 5, columns{"product_id": 2})
	s.requireJoined()
}

func TestATruncateNeverDeletesTheDocumentOfAKeyThatHasComeBack(t *testing.T) {
	s := smallShop(t)
	clear(s.tables["products"])
	truncate := s.event("products", "t", nil, nil)
	s.set("products", 1, columns{"brand_id": 2})
	s.config["batch.size"] = "1" // so that no later write hides a delete
	s.beforeWrite = func(docs []*connector.Document) map[int]error {
		if docs[0].Delete && docs[0].Key.Text() == "1" {
			t.Error("product 1 is deleted, and a crash now could lose it")
		}
		return nil
	}
	s.start(1)
	s.drain()
	s.produce("products", 0, nil, truncate)
	s.requireJoined()
}

// The replay of the brand's record finds its row saved already, and so publishes no notice.
func TestARewriteThatIsDueSurvivesACrash(t *testing.T) {
	t.Parallel()
	for name, arm := range map[string]func(*shop){
		"before its notice is published": func(s *shop) { s.crashAfter = "1/join/row/brands/" },
		"while the store is writing it": func(s *shop) {
			s.beforeWrite = func([]*connector.Document) map[int]error {
				time.Sleep(3 * window) // long enough for the task to record its progress
				s.locked(s.tasks[0].crash)
				return nil
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := smallShop(t)
			s.start(1)
			s.drain()
			require.NoError(t, s.stop())
			arm(s)
			s.start(1)
			s.set("brands", 1, columns{"name": "Apex"})
			<-s.tasks[0].ended
			require.NoError(t, s.stop())
			require.Contains(t, s.documents()["1"], "Acme")
			s.beforeWrite, s.disks[0] = nil, int(disks.Add(1))
			s.start(2)
			require.ElementsMatch(t, []string{"1", "2", "3"}, s.requireJoined())
		})
	}
}

func TestAChangedConfigIsAppliedFromTheStateAlone(t *testing.T) {
	s := smallShop(t)
	maps.Copy(s.config, keys{"joins": "brand,reviews,links", "joins.brand.on": "id=id", "joins.brand.fields": "phone"})
	s.start(2)
	s.drain()
	require.Contains(t, s.documents()["2"], `"brand":{"phone":"2"}`)
	require.NoError(t, s.stop())
	s.expire()
	s.config = shopConfig
	s.start(3)
	s.requireJoined()
	s.set("brands", 1, columns{"name": "Apex"})
	require.ElementsMatch(t, []string{"1", "2", "3"}, s.requireJoined())
}

func TestJoinsThatAreAddedLaterReadTheCommittedRecordsAgain(t *testing.T) {
	s := smallShop(t)
	s.config["joins"] = ""
	s.start(1)
	s.drain()
	require.NoError(t, s.stop())
	s.config = shopConfig
	s.start(2)
	s.await("the joined documents", func() bool { return maps.Equal(s.joined(), s.documents()) })
}

func TestAStateThatDoesNotMatchTheTopicsFailsTheTask(t *testing.T) {
	t.Parallel()
	for cause, spoil := range map[string]func(*shop){
		"it lacks the records of":      func(s *shop) { s.expire(); s.changelog, s.disks[0] = nil, int(disks.Add(1)) },
		"the rows of an earlier topic": func(s *shop) { s.config["test.generation"] = "2" },
	} {
		t.Run(cause, func(t *testing.T) {
			s := smallShop(t)
			s.set("reviews", 1, columns{"stars": 1})
			s.start(1)
			s.drain()
			require.NoError(t, s.stop())
			spoil(s)
			s.start(1)
			<-s.tasks[0].ended
			require.ErrorContains(t, s.stop(), cause)
			s.config["lost.records.policy"] = "continue"
			s.start(1)
			s.set("products", 9, columns{"brand_id": nil})
			require.Contains(t, s.drain(), "9")
		})
	}
}

func TestAResetOfTheOffsetsDoesNotHideExpiredChanges(t *testing.T) {
	s := smallShop(t)
	s.start(1)
	s.drain()
	require.NoError(t, s.stop())
	for _, name := range []string{"Apex", "Axle", "Anvil"} {
		s.set("brands", 1, columns{"name": name})
	}
	for _, log := range s.logs {
		log.start, log.committed = int64(len(log.messages)), nil
	}
	s.start(1)
	<-s.tasks[0].ended
	require.ErrorContains(t, s.stop(), "it lacks the records of")
}

func TestACorrectedRowEndsTheFailureOfItsRewrite(t *testing.T) {
	s := smallShop(t)
	s.beforeWrite = refuseMarked
	s.start(1)
	s.drain()
	s.set("brands", 2, columns{"name": "refused"})
	<-s.tasks[0].ended
	require.Error(t, s.stop())
	s.set("brands", 2, columns{"name": "Nut"})
	s.start(1)
	s.requireJoined()
}

// refuseMarked is a store's answer that makes each document with the word "refused" a bad record.
func refuseMarked(docs []*connector.Document) map[int]error {
	failed := map[int]error{}
	for i, doc := range docs {
		if strings.Contains(record.Struct(doc.Fields).Text(), "refused") {
			failed[i] = connector.BadRecord.Mark(errors.New("no"))
		}
	}
	return failed
}

func TestARefusedRewriteIsADeadLetterOfTheMainRecord(t *testing.T) {
	s := smallShop(t)
	maps.Copy(s.config, keys{"errors.tolerance": "all", "errors.deadletterqueue.topic.name": "dead"})
	s.beforeWrite = refuseMarked
	s.start(1)
	s.drain()
	s.set("brands", 2, columns{"name": "refused"})
	s.drain()
	s.produce("brands", 0, nil, columns{"id": 3})
	s.produce("brands", 0, 3, columns{"ID": 3, "name": "Cog"})
	s.drain()
	require.Len(t, s.deadLetters, 3, "a joined row without a key, or with a misspelt field, is one too")
	original, dead := s.logs[source.Partition{Topic: "products", Index: 1}].messages[1], s.deadLetters[0]
	require.True(t, original.Timestamp.Equal(dead.Timestamp))
	dead.Timestamp = original.Timestamp
	require.Equal(t, original, dead)
}

// session returns a dry run, as a job would open it.
func (s *shop) session() *pipeline.Session {
	plan := s.newPlan(&task{world: s.world, disk: int(disks.Add(1))}, 1)
	plan.Host.DryRun = true
	session, err := plan.Open(s.t.Context())
	require.NoError(s.t, err)
	s.t.Cleanup(session.Close)
	return session
}

func TestASessionJoinsAsTheTasksDoAndKnowsWhichRewritesAreDue(t *testing.T) {
	s := smallShop(t)
	s.set("brands", 1, columns{"name": strings.Repeat("long ", 1000)})
	s.set("brands", 1, columns{"phone": "3"})
	s.truncate("reviews")
	var held atomic.Bool
	s.beforeWrite = func([]*connector.Document) map[int]error {
		for held.Load() {
			time.Sleep(time.Millisecond)
		}
		return nil
	}
	defer held.Store(false)
	session, products := s.session(), slices.Clone(s.logs[source.Partition{Topic: "products", Index: 1}].messages)
	requireDocuments := func() {
		results, err := session.Documents(t.Context(), products)
		require.NoError(t, err)
		require.Len(t, results, 2)
		for _, result := range results {
			require.Equal(t, s.joined()[result.Doc.Key.Text()], record.Struct(result.Doc.Fields).Text())
		}
	}
	versions := func() []joins.Version {
		versions, err := session.JoinVersions(t.Context(), []*record.Message{&products[0], &products[1]})
		require.NoError(t, err)
		return versions
	}
	requireDocuments() // from the topics, as no task has run
	require.Equal(t, []joins.Version{joins.RewriteDue, joins.RewriteDue}, versions())

	s.start(2)
	s.requireJoined()
	s.expire()
	before := versions()
	require.NotContains(t, before, joins.RewriteDue)
	held.Store(true)
	s.set("brands", 2, columns{"name": "Nut"})
	s.await("a due rewrite", func() bool { return versions()[1] == joins.RewriteDue })
	require.Equal(t, before[0], versions()[0])
	time.Sleep(300 * time.Millisecond)
	require.EqualValues(t, 1, s.lag(), "the rewrite that is due counts as lag")
	held.Store(false)
	s.requireJoined()
	require.NotContains(t, []joins.Version{joins.RewriteDue, before[1]}, versions()[1])
	requireDocuments()
}

func TestConfigsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	for fault, changes := range map[string]keys{
		"exactly one topic":            {"topics": "products,offers"},
		"joined to itself":             {"joins.brand.topic": "products"},
		"not a pair":                   {"joins.brand.on": "brand_id"},
		"optional asc or desc":         {"joins.reviews.order": "stars down"},
		"only a list has a limit":      {"joins.brand.limit": "2"},
		"must be listed before":        {"joins": "tag,links"},
		"letters, digits":              {"joins": "my.brand"},
		"delete.enabled=true":          {"delete.enabled": "false"},
		"from its key alone":           {"tenant.field": "brand.name"},
		"has another use":              {"errors.deadletterqueue.topic.name": "brands"},
		"for the row state alone":      {"row.state.topic": "brands"},
		"source=kafka":                 {"source": "fluvio"},
		"in the first join of reviews": {"joins.links.topic": "reviews", "joins.links.value.converter": "JsonConverter"},
	} {
		config := maps.Clone(shopConfig)
		maps.Copy(config, changes)
		_, err := compile(config, &task{})
		require.ErrorContains(t, err, fault, fmt.Sprint(changes))
	}
}
