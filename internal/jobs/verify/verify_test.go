package verify_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/jobs"
	"vecsink/internal/jobs/verify"
	"vecsink/internal/source"
	"vecsink/record"
	"vecsink/test/jobstest"
)

type byID = map[string]string

var (
	lookOnly = verify.Options{}
	repair   = verify.Options{Repair: true}
)

func run(t *testing.T, c *jobstest.Connector, options verify.Options) (*jobs.Result, *jobstest.Observer) {
	t.Helper()
	observer := new(jobstest.Observer)
	result, err := verify.Run(t.Context(), c, options, observer)
	require.NoError(t, err)
	require.False(t, c.Suspended, "the tasks go on afterwards")
	return result, observer
}

func TestEachKindOfDriftIsFoundAndOnlyARepairWrites(t *testing.T) {
	c := jobstest.New()
	c.Deliver("fine", "1")
	c.Deliver("stale", "1")
	c.Deliver("deleted", "1")
	c.Commit(jobstest.Upsert("stale", "2"))
	c.Commit(jobstest.Upsert("missing", "1"))
	c.Commit(jobstest.Tombstone("deleted"))
	c.Store.Values["foreign"] = "1"
	before := maps.Clone(c.Store.Values)

	result, found := run(t, c, lookOnly)
	require.Equal(t, byID{"stale": "stale", "missing": "missing", "deleted": "leftover", "foreign": "unattributed"}, found.Kinds())
	require.Contains(t, found.Findings, jobs.Finding{Kind: "stale", Collection: "items", ID: "stale", Key: "stale", Origin: "items/0@3", Detail: "it differs in v"})
	require.Equal(t, []int64{6, 4}, []int64{result.Records, result.Objects})
	require.Equal(t, jobs.Progress{Step: "Reading the topics", Done: 6, Total: 6}, found.Steps["Reading the topics"])
	require.Equal(t, before, c.Store.Values)
	require.Zero(t, c.Suspensions)
	require.Nil(t, c.Verified, "drift is left")
	require.False(t, c.AllFound)

	result, _ = run(t, c, repair)
	require.EqualValues(t, 3, result.Repaired)
	require.Equal(t, byID{"fine": "1", "stale": "2", "missing": "1", "foreign": "1"}, c.Store.Values)
	require.Equal(t, []source.Span{{Topic: "items", Next: 6, End: 6}}, c.Verified)
	require.True(t, c.AllFound)

	_, found = run(t, c, verify.Options{Repair: true, Unattributed: true})
	require.Equal(t, byID{"foreign": "leftover repaired"}, found.Kinds())
	require.NotContains(t, c.Store.Values, "foreign")
}

func TestARepairMakesAnyStoreEqualToTheTopic(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, seed))
		c, want := jobstest.New(), byID{}
		for i := range 100 {
			key, value, partition := fmt.Sprint("k", random.IntN(30)), fmt.Sprint(i), random.Int32N(3)
			if i > 0 && random.IntN(4) == 0 {
				c.Commit(jobstest.In(partition, jobstest.Tombstone(key)))
				delete(want, key)
			} else {
				c.Commit(jobstest.In(partition, jobstest.Upsert(key, value)))
				want[key] = value
			}
			if random.IntN(2) == 0 {
				c.Store.Values[key] = value
			}
		}
		run(t, c, repair)
		require.Equal(t, want, c.Store.Values, "seed %d", seed)
		_, found := run(t, c, lookOnly)
		require.Empty(t, found.Findings, "seed %d", seed)
	}
}

func TestAnObjectWithARecordInFlightIsLeftToTheTask(t *testing.T) {
	arrive := func(c *jobstest.Connector, m record.Message) {
		c.Topics.Append(m)
		c.Store.Values["a"] = "newer"
	}
	newer := jobstest.Upsert("a", "newer")
	for name, arrange := range map[string]func(*jobstest.Connector, *jobstest.Observer){
		"before the job": func(c *jobstest.Connector, _ *jobstest.Observer) { arrive(c, newer) },
		"after the topics were read": func(c *jobstest.Connector, o *jobstest.Observer) {
			o.OnStep = func(step string) {
				if step == "Comparing" {
					arrive(c, newer)
				}
			}
		},
		"just before the tasks pause": func(c *jobstest.Connector, _ *jobstest.Observer) { c.OnSuspend = func() { arrive(c, newer) } },
		"in a new partition": func(c *jobstest.Connector, _ *jobstest.Observer) {
			c.OnSuspend = func() { arrive(c, jobstest.In(1, newer)) }
		},
		"as a record that gives no document here": func(c *jobstest.Connector, _ *jobstest.Observer) {
			c.OnSuspend = func() { arrive(c, jobstest.Unparsable("a")) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, observer := jobstest.New(), new(jobstest.Observer)
			c.Commit(jobstest.Upsert("a", "older"))
			arrange(c, observer)
			result, err := verify.Run(t.Context(), c, repair, observer)
			require.NoError(t, err)
			require.Empty(t, observer.Findings)
			require.EqualValues(t, 1, result.InFlight)
			require.Equal(t, byID{"a": "newer"}, c.Store.Values)
		})
	}
}

func TestARepairLeavesWhatMayBeNewerThanTheRecord(t *testing.T) {
	t.Run("a later record is bad now", func(t *testing.T) {
		c := jobstest.New()
		c.Deliver("a", "older")
		c.Commit(jobstest.Unparsable("a"))
		c.Store.Values["a"] = "stored under an earlier config"
		result, found := run(t, c, repair)
		require.Equal(t, byID{"a": "stale"}, found.Kinds())
		require.Contains(t, found.Findings[0].Detail, "it is left as it is")
		require.Equal(t, "stored under an earlier config", c.Store.Values["a"])
		require.Contains(t, result.Notes[0], "bad under the present config were not compared: 1")
	})
	t.Run("a later record has expired from another topic", func(t *testing.T) {
		c := jobstest.New()
		inOther := func(m record.Message) record.Message {
			m.Topic = "other"
			return m
		}
		c.Commit(jobstest.Upsert("a", "older"))
		c.Topics.Expire(c.Commit(inOther(jobstest.Upsert("a", "newer"))))
		c.Commit(inOther(jobstest.Upsert("b", "1")))
		c.Store.Values = byID{"a": "newer", "b": "1"}
		_, found := run(t, c, repair)
		require.Equal(t, byID{"a": "unattributed"}, found.Kinds())
		require.Equal(t, "newer", c.Store.Values["a"])
	})
}

func TestOnlyAStoreThatIsRightButForItsDeadLettersIsNoDrift(t *testing.T) {
	for _, cause := range []string{"refused", ""} {
		c := jobstest.New()
		c.Deliver("explained", "1")
		c.Deliver("edited", "1")
		c.DeadLetter(c.Commit(jobstest.Upsert("explained", "2")), cause)
		c.DeadLetter(c.Commit(jobstest.Upsert("edited", "2")), cause)
		c.Store.Values["edited"] = "by hand"
		_, found := run(t, c, lookOnly)
		require.Equal(t, byID{"explained": "dead_letter", "edited": "stale"}, found.Kinds())
	}
}

func TestEitherOfTwoVersionsWithOneTimestampIsRight(t *testing.T) {
	for stored, want := range map[string]byID{"0": {}, "1": {}, "neither": {"a": "stale"}} {
		c := jobstest.New()
		for partition := range int32(2) {
			m := jobstest.In(partition, jobstest.Upsert("a", fmt.Sprint(partition)))
			m.Timestamp = time.UnixMilli(1000)
			c.Commit(m)
		}
		c.Store.Values["a"] = stored
		_, found := run(t, c, lookOnly)
		require.Equal(t, want, found.Kinds(), stored)
	}
}

func TestARepairThatDoesNotHoldIsNotCounted(t *testing.T) {
	c := jobstest.New()
	c.Commit(jobstest.Upsert("refused", "1"))
	c.Commit(jobstest.Upsert("dropped", "1"))
	c.Store.Refuse = map[string]error{"refused": connector.BadRecord.Mark(errors.New("too long for " + jobstest.Secret))}
	c.Store.DropsWrites = true
	result, found := run(t, c, repair)
	require.Zero(t, result.Repaired)
	require.ElementsMatch(t, []string{
		"the repair failed: too long for [hidden]",
		"the repair failed: the store took the write, but holds something else; look for another writer",
	}, []string{found.Findings[0].Detail, found.Findings[1].Detail})
	require.Nil(t, c.Verified)
}

func TestTasksStayPausedOnlyIfAFailedWriteMayStillLand(t *testing.T) {
	for _, test := range []struct {
		failure     error
		staysPaused bool
	}{
		{errors.New("no answer"), true},
		{connector.Finished(errors.New("read-only")), false},
		{connector.Fatal.Mark(errors.New("forbidden")), false},
	} {
		c := jobstest.New()
		c.Commit(jobstest.Upsert("a", "1"))
		c.Store.BeforeWrite = func(context.Context) error { return test.failure }
		_, err := verify.Run(t.Context(), c, repair, new(jobstest.Observer))
		require.ErrorContains(t, err, test.failure.Error())
		require.Equal(t, test.staysPaused, c.Suspended, test.failure)
	}
}

func TestACancelledRepairFinishesItsWriteAndLetsTheTasksGoOn(t *testing.T) {
	c := jobstest.New()
	c.Commit(jobstest.Upsert("a", "1"))
	ctx, cancel := context.WithCancel(t.Context())
	c.Store.BeforeWrite = func(write context.Context) error {
		cancel()
		return write.Err()
	}
	_, _ = verify.Run(ctx, c, repair, new(jobstest.Observer)) // whether it gets to its end is not the point
	require.Equal(t, byID{"a": "1"}, c.Store.Values)
	require.False(t, c.Suspended)
}

func TestNothingIsWrittenOnceTheSnapshotIsVoid(t *testing.T) {
	for want, change := range map[string]func(*jobstest.Connector, record.Message){
		"the config changed":      func(c *jobstest.Connector, _ record.Message) { c.Reconfigured = true },
		"offsets were moved back": func(c *jobstest.Connector, first record.Message) { c.Topics.Commit(first) },
	} {
		c := jobstest.New()
		first := c.Commit(jobstest.Upsert("a", "1"))
		c.Commit(jobstest.Upsert("b", "1"))
		c.OnSuspend = func() { change(c, first) }
		_, err := verify.Run(t.Context(), c, repair, new(jobstest.Observer))
		require.ErrorContains(t, err, want)
		require.Empty(t, c.Store.Values)
		require.False(t, c.Suspended)
	}
}

func TestALongRepairTakesTurnsWithTheTasks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := jobstest.New()
		for i := range 600 { // two batches
			c.Commit(jobstest.Upsert(fmt.Sprint(i), "1"))
		}
		var turns []time.Duration
		start := time.Now()
		c.OnSuspend = func() { turns = append(turns, time.Since(start)) }
		c.Store.BeforeWrite = func(context.Context) error {
			time.Sleep(11 * time.Second)
			return nil
		}
		run(t, c, repair)
		require.Len(t, c.Store.Values, 600)
		require.Equal(t, []time.Duration{0, 16 * time.Second}, turns)
	})
}

func TestAShortOutageIsWaitedOutAndALongOneIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := jobstest.New()
		c.Deliver("a", "1")
		c.Topics.FailFetches = 3
		result, _ := run(t, c, lookOnly)
		require.EqualValues(t, 1, result.Records)

		c.Topics.FailFetches = 1000
		_, err := verify.Run(t.Context(), c, lookOnly, new(jobstest.Observer))
		require.ErrorContains(t, err, "no leader")
	})
}

func TestRecordsThatExpireMeanwhileAreAnErrorAndNoDrift(t *testing.T) {
	c := jobstest.New()
	first := c.Deliver("a", "1")
	observer := &jobstest.Observer{OnStep: func(string) { c.Topics.Expire(first) }}
	_, err := verify.Run(t.Context(), c, verify.Options{Repair: true, Unattributed: true}, observer)
	require.ErrorContains(t, err, "records expired while they were being read")
	require.Equal(t, byID{"a": "1"}, c.Store.Values)
}

func TestObjectsThatSearchesMissAreIndexedAgain(t *testing.T) {
	c := jobstest.New()
	c.Deliver("found", "1")
	c.Deliver("lost", "1")
	c.Store.Values["foreign"] = "1"
	c.Store.Unindexed = map[string]bool{"lost": true, "foreign": true}
	_, found := run(t, c, lookOnly)
	require.Equal(t, byID{"lost": "unfindable", "foreign": "unattributed,unfindable"}, found.Kinds())

	_, found = run(t, c, repair)
	require.Equal(t, "unfindable repaired", found.Kinds()["lost"])
	require.Equal(t, map[string]bool{"foreign": true}, c.Store.Unindexed, "no record could bring that one back")
}

func TestALargeStoreIsSampledUnlessTheSampleShowsALoss(t *testing.T) {
	const objects = 1500
	c := jobstest.New()
	for i := range objects {
		c.Deliver(fmt.Sprint(i), "1")
	}
	result, _ := run(t, c, lookOnly)
	require.EqualValues(t, 1000, result.Searched)
	result, _ = run(t, c, verify.Options{SearchAll: true})
	require.EqualValues(t, objects, result.Searched)

	const lost = objects - 1000 + 1 // so that every sample has one
	for i := range lost {
		c.Store.Unindexed[fmt.Sprint(i)] = true
	}
	result, _ = run(t, c, lookOnly)
	require.Equal(t, map[string]int64{"unfindable": lost}, result.Counts)
}

func TestASinkThatCannotListIsRefused(t *testing.T) {
	c := jobstest.New()
	c.Store.WriteOnly = true
	_, err := verify.Run(t.Context(), c, lookOnly, new(jobstest.Observer))
	require.ErrorAs(t, err, new(*jobs.RefusedError))
}
