package overview

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/internal/metrics"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/internal/worker/state"
)

type seconds = map[string]float64

// running has tasks on one worker that finish 1,000 records a second, in partitions with those lags.
func running(tasks int, busy seconds, blocked float64, lags ...int64) Facts {
	f := Facts{
		Statuses:       slices.Repeat([]state.Status{{State: state.Running, WorkerID: "a"}}, 1+tasks),
		Topology:       pipeline.Topology{Serial: []string{"convert", "transform:x", "map"}, Lanes: 4},
		CommitInterval: time.Second,
	}
	rates := Reading{Outcomes: map[string]float64{"stored": 900, "filtered": 100}, In: map[string]float64{"convert": 1000}, Busy: busy, Blocked: blocked}
	f.Metrics = map[string]Metrics{"a": {Totals: rates, Rates: rates}}
	for i, lag := range lags {
		f.Backlog.Partitions = append(f.Backlog.Partitions, source.Span{Topic: "t", Partition: int32(i), Next: 7, End: 7 + lag})
	}
	return f
}

func TestTheRemedyFollowsFromTheSlowestStage(t *testing.T) {
	const far = 1e6
	for name, c := range map[string]struct {
		facts   Facts
		slowest string
		remedy  Remedy
	}{
		"spare partitions":          {running(1, seconds{"convert": .2, "transform:x": .7, "write": 1}, 0, far, far), "transform:x", MoreTasks},
		"a task for each":           {running(2, seconds{"convert": 1.9, "write": 1}, 0, far, far), "convert", MorePartitions},
		"idle tasks do not dilute":  {running(8, seconds{"convert": .95, "write": 3}, 0, far), "convert", MorePartitions},
		"one hot partition":         {running(2, seconds{"convert": .95, "write": 3}, 0, far, 3, 0, 9), "convert", SpreadKeys},
		"busy lanes that keep up":   {running(1, seconds{"convert": .9, "write": 3.9}, .02, far, far), "convert", MoreTasks},
		"a slow store":              {running(1, seconds{"convert": .1, "write": 3.9}, .85, far, far), "write", FasterStore},
		"one hot lane":              {running(1, seconds{"convert": .3, "write": 1}, .7, far), "write", FasterStore},
		"a backlog that fits":       {running(1, seconds{"convert": .01, "write": 4}, 0, far), "write", FasterStore},
		"a slow model":              {running(1, seconds{"convert": .1, "embed": 3.5, "write": 3.9}, .9, far), "embed", FasterEmbedding},
		"a store slower than that":  {running(1, seconds{"convert": .1, "embed": 1, "write": 3.9}, .9, far), "write", FasterStore},
		"nothing is busy":           {running(1, seconds{"convert": .1, "write": .2}, 0, far), "convert", FasterFetch},
		"only the commit is behind": {running(1, seconds{"convert": .9}, 0, 1500), "convert", ""},
	} {
		got := Of(c.facts)
		require.Equal(t, c.slowest, got.Slowest, name)
		require.Equal(t, c.remedy, got.Remedy, name)
		require.Equal(t, c.remedy != "", got.Condition == Behind, name)
		require.NotEmpty(t, got.Advice, name)
	}
}

func TestTheTimeToCatchUpAllowsForWhatComesIn(t *testing.T) {
	for incoming, want := range map[float64]*float64{0: new(60.0), 500: new(120.0), 1000: nil, 2000: nil} {
		facts := running(1, nil, 0, 60_000)
		facts.Metrics["watcher"] = Metrics{Trend: &Trend{Incoming: incoming}}
		require.Equal(t, want, Of(facts).CatchUpSeconds, incoming)
	}
}

func TestConditions(t *testing.T) {
	for want, change := range map[Condition]func(*Facts){
		OK:         func(*Facts) {},
		Failed:     func(f *Facts) { f.Statuses[1].Trace, f.Statuses[2].State = "retrying", state.Failed },
		Retrying:   func(f *Facts) { f.Statuses[1].Trace = "retrying" },
		Paused:     func(f *Facts) { f.Statuses[0].State = state.StatePaused },
		Stopped:    func(f *Facts) { f.Statuses = []state.Status{{State: state.StateStopped}} },
		Unassigned: func(f *Facts) { f.Statuses[2].State = state.Unassigned },
		Unknown:    func(f *Facts) { f.BacklogErr = errors.New("away") },
		Waiting:    func(f *Facts) { f.Backlog = source.Backlog{} },
		Stuck:      func(f *Facts) { f.Metrics["a"] = Metrics{Trend: &Trend{Stuck: true}} },
	} {
		facts := running(2, nil, 0, 5, 5)
		change(&facts)
		got := Of(facts)
		require.Equal(t, want, got.Condition)
		require.Equal(t, want == Unknown, got.Lag == nil)
		_, err := json.Marshal(got)
		require.NoError(t, err, "a figure is not finite")
	}
}

func TestIdleTasksAreToldApartByCause(t *testing.T) {
	got := Of(running(3, nil, 0, 0))
	require.Equal(t, 2, got.IdleTasks)
	require.Contains(t, got.Advice, "2 tasks sit idle, as there is only 1 partition. Lower tasks.max to 1, or add partitions.")

	facts := running(2, nil, 0, 0, 0)
	facts.Backlog.Idle = 1
	require.Contains(t, strings.Join(Of(facts).Advice, ""), "RoundRobinAssignor")
}

func TestNoRemedyIsGuessedFromAPartOfTheCluster(t *testing.T) {
	facts := running(2, seconds{"convert": 1}, 0, 1e6, 1e6)
	facts.Statuses[2].WorkerID = "b"
	got := Of(facts)
	require.Equal(t, []string{"b"}, got.Unheard)
	require.Empty(t, got.Remedy)

	facts.Metrics["b"] = facts.Metrics["a"]
	got = Of(facts)
	require.Equal(t, 2000.0, got.Rate)
	require.Equal(t, MorePartitions, got.Remedy)
}

func TestAnErrorThatLastsComesBeforeALaterOne(t *testing.T) {
	facts := running(2, nil, 0, 0)
	facts.LastTrace = &metrics.Incident{Message: "over", At: time.Unix(1, 0)}
	require.Equal(t, "over", Of(facts).LastError.Message)
	facts.Metrics["b"] = Metrics{LastSkipped: &metrics.Incident{Message: "skipped", At: time.Unix(2, 0)}}
	require.Equal(t, "skipped", Of(facts).LastError.Message)
	facts.Statuses[1].State, facts.Statuses[1].Trace, facts.Statuses[2].Trace = state.Failed, "failed", "retrying"
	require.Equal(t, "failed", Of(facts).LastError.Message)
}

func TestDelaysFallInTheirBuckets(t *testing.T) {
	var h metrics.Histogram
	now := time.Unix(1e9, 0)
	for range 98 {
		h.Observe(now.Add(-100*time.Millisecond), now)
	}
	h.Observe(now.Add(-time.Hour-time.Millisecond), now)
	h.Observe(now.Add(-1000*time.Hour), now)
	h.Observe(now.Add(time.Hour), now) // a producer's clock runs ahead
	h.Observe(time.Time{}, now)
	var r Reading
	for i, n := range h.Buckets {
		r.Delays[i] = float64(n)
	}
	require.Equal(t, 101.0, sum(slices.Values(r.Delays[:])))
	require.InDelta(t, 9.8+1001*3600, h.Seconds, 0.01)
	require.Equal(t, []float64{0.1, 6 * 3600, 24 * 3600}, []float64{r.delayAt(0.5), r.delayAt(0.99), r.delayAt(1)})
}

func TestAPaceLooksBackOneWindow(t *testing.T) {
	var h History[Reading]
	start := time.Now()
	at := func(second int) Reading {
		return Reading{Outcomes: map[string]float64{"stored": float64(second * second)}}
	}
	for second := 0; second <= 100; second += 5 {
		h.Add(start.Add(time.Duration(second)*time.Second), at(second))
	}
	then, earlier := h.Oldest()
	require.Equal(t, start.Add(80*time.Second), then)
	require.InDelta(t, 180, at(100).Since(earlier, Window).Outcomes["stored"], 1e-9)
}

// Workers of two releases read each other's metrics during an upgrade.
func TestTheFiguresKeepTheirFormat(t *testing.T) {
	const text = `{"totals":{"outcomes":{"stored":1},"counters":{"retries":2},"in":{"map":3},"dropped":{"map":4},"errors":{"map":1},"busy":{"map":5},"blocked":6,
		"delays":[7,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,8]},"pace":{},"last_skipped":{"message":"m","at":"2026-01-02T03:04:05Z"},"trend":{"incoming":9,"stuck":true}}`
	var metrics Metrics
	require.NoError(t, json.Unmarshal([]byte(text), &metrics))
	again, err := json.Marshal(metrics)
	require.NoError(t, err)
	require.JSONEq(t, text, string(again))
}
