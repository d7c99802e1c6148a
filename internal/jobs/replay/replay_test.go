package replay_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/jobs"
	"vecsink/internal/jobs/replay"
	"vecsink/record"
	"vecsink/test/jobstest"
)

type byID = map[string]string

func run(t *testing.T, c *jobstest.Connector, options replay.Options) byID {
	t.Helper()
	observer := new(jobstest.Observer)
	_, err := replay.Run(t.Context(), c, options, observer)
	require.NoError(t, err)
	require.False(t, c.Suspended, "the tasks go on afterwards")
	return observer.Kinds()
}

func TestOnlyAnObjectsNewestVersionIsReplayed(t *testing.T) {
	for name, cause := range map[string]string{"with context headers": "refused", "without": ""} {
		t.Run(name, func(t *testing.T) {
			c := jobstest.New()
			fail := func(m record.Message) { c.DeadLetter(c.Commit(m), cause) }
			fail(jobstest.Unparsable("broken"))
			fail(jobstest.Upsert("new", "1"))
			c.Deliver("updated", "1")
			fail(jobstest.Upsert("updated", "2"))
			fail(jobstest.Upsert("overtaken", "1"))
			c.Deliver("overtaken", "2")
			fail(jobstest.Upsert("deleted", "1"))
			c.Commit(jobstest.Tombstone("deleted"))
			fail(jobstest.Upsert("moved", "1"))
			c.Commit(jobstest.In(1, jobstest.Upsert("moved", "2")))
			fail(jobstest.Upsert("in flight", "1"))
			c.Topics.Append(jobstest.Upsert("in flight", "2"))

			want := byID{
				"0@0": "bad", "new": "replayed", "updated": "replayed",
				"overtaken": "superseded", "deleted": "superseded", "moved": "superseded", "in flight": "superseded",
			}
			require.Equal(t, want, run(t, c, replay.Options{DryRun: true}))
			require.Equal(t, byID{"updated": "1", "overtaken": "2"}, c.Store.Values)
			require.Zero(t, c.Suspensions)

			require.Equal(t, want, run(t, c, replay.Options{}))
			require.Equal(t, byID{"new": "1", "updated": "2", "overtaken": "2"}, c.Store.Values)

			want["new"], want["updated"] = "present", "present"
			require.Equal(t, want, run(t, c, replay.Options{}))
			require.Equal(t, 1, c.Suspensions, "the second replay has nothing to write")
		})
	}
}

func TestCopiesOfADeadLetterCountOnce(t *testing.T) {
	c := jobstest.New()
	m := c.Commit(jobstest.Upsert("a", "1"))
	c.DeadLetter(m, "refused")
	c.DeadLetter(m, "refused")
	require.Equal(t, byID{"a": "replayed"}, run(t, c, replay.Options{}))
}

func TestADeadLetterWithoutItsRecordIsNotWritten(t *testing.T) {
	c := jobstest.New()
	compacted := c.Commit(jobstest.Upsert("compacted", "1"))
	c.Deliver("compacted", "2")
	c.Topics.Compact(compacted)
	pastTheEnd, foreignTopic := jobstest.Upsert("a", "1"), jobstest.Upsert("b", "1")
	pastTheEnd.Offset, foreignTopic.Topic = 99, "other"
	otherConnector := jobstest.Upsert("c", "1")
	otherConnector.Headers = []record.Header{{Key: "__connect.errors.connector.name", Value: record.Bytes([]byte("other"))}}

	c.DeadLetter(compacted, "refused")
	c.DeadLetter(pastTheEnd, "refused")
	c.DeadLetter(foreignTopic, "refused")
	c.DeadLetter(jobstest.Upsert("never in the topic", "1"), "")
	c.DeadLetter(c.Topics.Append(jobstest.Upsert("uncommitted", "1")), "refused")
	c.DeadLetter(otherConnector, "refused")
	want := byID{"0@0": "superseded", "0@1": "unplaced", "0@2": "unplaced", "0@3": "unplaced", "uncommitted": "skipped"}
	require.Equal(t, want, run(t, c, replay.Options{}))
	require.Equal(t, byID{"compacted": "2"}, c.Store.Values)
}

func TestAnExpiredRecordIsReplayedOnlyIfNothingNewerCanHaveExpiredWithIt(t *testing.T) {
	c := jobstest.New()
	c.DeadLetter(c.Commit(jobstest.Upsert("absent", "1")), "refused")
	c.DeadLetter(c.Commit(jobstest.Upsert("stored", "1")), "refused")
	c.Topics.Expire(c.Deliver("stored", "2"))
	require.Equal(t, byID{"absent": "unplaced", "stored": "unplaced"}, run(t, c, replay.Options{}), "a tombstone may have expired")

	c.Config["delete.enabled"] = "false"
	require.Equal(t, byID{"absent": "replayed", "stored": "unplaced"}, run(t, c, replay.Options{}))
	require.Equal(t, byID{"absent": "1", "stored": "2"}, c.Store.Values)
}

func TestARecordThatComesJustBeforeTheWriteWins(t *testing.T) {
	c := jobstest.New()
	c.DeadLetter(c.Commit(jobstest.Upsert("a", "older")), "refused")
	c.OnSuspend = func() { c.Deliver("a", "newer") }
	require.Equal(t, byID{"a": "superseded"}, run(t, c, replay.Options{}))
	require.Equal(t, byID{"a": "newer"}, c.Store.Values)
}

func TestADeadLetterThatTheStoreRefusesAgainIsBad(t *testing.T) {
	c := jobstest.New()
	c.DeadLetter(c.Commit(jobstest.Upsert("a", "1")), "refused")
	c.DeadLetter(c.Commit(jobstest.Upsert("b", "1")), "refused")
	c.Store.Refuse = map[string]error{"a": connector.BadRecord.Mark(errors.New("too long"))}
	require.Equal(t, byID{"a": "bad", "b": "replayed"}, run(t, c, replay.Options{}))
	require.Equal(t, byID{"b": "1"}, c.Store.Values)
}

func TestASinkThatCannotReadIsWrittenUnlessALaterRecordMayBeStored(t *testing.T) {
	c := jobstest.New()
	c.Store.WriteOnly = true
	c.DeadLetter(c.Commit(jobstest.Upsert("a", "1")), "refused")
	c.DeadLetter(c.Commit(jobstest.Upsert("b", "1")), "refused")
	c.Commit(jobstest.Unparsable("b"))
	require.Equal(t, byID{"a": "replayed", "b": "unplaced"}, run(t, c, replay.Options{}))
	require.Equal(t, byID{"a": "1"}, c.Store.Values)
}

func TestWithoutDeadLettersTheTopicsAreNotRead(t *testing.T) {
	c := jobstest.New()
	c.Deliver("a", "1")
	result, err := replay.Run(t.Context(), c, replay.Options{}, new(jobstest.Observer))
	require.NoError(t, err)
	require.Zero(t, result.Records)

	delete(c.Config, "errors.deadletterqueue.topic.name")
	_, err = replay.Run(t.Context(), c, replay.Options{}, new(jobstest.Observer))
	require.ErrorAs(t, err, new(*jobs.RefusedError))
	require.ErrorContains(t, err, "set errors.deadletterqueue.topic.name")
}
