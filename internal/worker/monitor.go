package worker

import (
	"context"
	"slices"
	"strings"
	"time"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/internal/worker/overview"
	"vecsink/internal/worker/state"
)

const (
	samplePause = 5 * time.Second
	// overviewWait is the longest that an overview waits for Kafka and for other workers.
	overviewWait = 3 * time.Second
)

// measure keeps the history that rates need, and answers other workers' questions. A connector's
// backlog is watched by the worker that has the connector itself, so by one in the cluster.
func (w *Worker) measure(ctx context.Context) {
	ticker := time.NewTicker(samplePause)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			w.sample(ctx)
		case <-w.statuses.Questions():
			bounded, cancel := context.WithTimeout(ctx, samplePause)
			if err := w.statuses.Answer(bounded, w.id, w.figures()); err != nil && ctx.Err() == nil {
				w.log.Warn("cannot tell the other workers this one's figures", "cause", err)
			}
			cancel()
		case <-ctx.Done():
			for _, tally := range w.Counts() {
				tally.backlog.close()
			}
			return
		}
	}
}

func (w *Worker) sample(ctx context.Context) {
	for unit := range w.runner.statuses() {
		if v, err := w.view(unit.Connector); err == nil && unit.Task == state.NoTask {
			backlog := &w.counts.of(v.c.Name).backlog
			w.observePartitions(ctx, v, backlog.latest())
			backlog.refresh(w, v.c)
			if slices.ContainsFunc(v.Statuses(), func(s state.Status) bool { return s.State != state.Running || s.Trace != "" }) {
				backlog.expectNoProgress()
			}
		}
	}
	for _, tally := range w.Counts() {
		tally.sample()
		tally.backlog.rest()
	}
}

// observePartitions tells the baseline of the partitions in a lag sample, and returns the topics whose keys have moved.
func (w *Worker) observePartitions(ctx context.Context, v View, seen look) (unverified []overview.MovedKeys) {
	ctx, cancel := context.WithTimeout(ctx, overviewWait)
	defer cancel()
	store, accepted := w.baselines.Of(v.c.Name), connector.SplitList(v.c.Config[pipeline.AcceptKey])
	if seen.err == nil {
		_ = store.ObservePartitions(ctx, seen.backlog.Partitions, accepted) // the next sample repeats it
	}
	for _, move := range store.Get().Unverified(accepted) {
		if slices.ContainsFunc(seen.backlog.Partitions, func(span source.Span) bool { return span.Topic == move.Topic }) {
			unverified = append(unverified, overview.MovedKeys{Topic: move.Topic, Code: move.Code()})
		}
	}
	return unverified
}

func (w *Worker) watches(name string) bool {
	_, own := w.runner.status(state.Unit{Connector: name, Task: state.NoTask})
	return own
}

// figures returns this worker's, by connector.
func (w *Worker) figures() map[string]overview.Figures {
	all := map[string]overview.Figures{}
	for name, tally := range w.Counts() {
		figures := tally.figures()
		if w.watches(name) {
			figures.Trend = tally.backlog.trend(w.Config.own.Duration(flushIntervalKey))
		}
		all[name] = figures
	}
	return all
}

// Overviews returns how the connectors are doing, in the whole cluster. If Kafka is away it
// answers all the same, with what is known.
func (w *Worker) Overviews(ctx context.Context, views ...View) []overview.Connector {
	ctx, cancel := context.WithTimeout(ctx, overviewWait)
	defer cancel()
	looks, statuses := make([]<-chan struct{}, len(views)), make([][]state.Status, len(views))
	others := map[string]bool{}
	for i, v := range views {
		looks[i], statuses[i] = w.counts.of(v.c.Name).backlog.refresh(w, v.c), v.Statuses()
		for _, status := range statuses[i] {
			if status.WorkerID != w.id && status.State != state.Unassigned {
				others[status.WorkerID] = true
			}
		}
	}
	byWorker := w.gatherFigures(ctx, others)
	for _, done := range looks {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	byWorker[w.id] = w.figures()

	overviews := make([]overview.Connector, len(views))
	for i, v := range views {
		seen, shown := w.counts.of(v.c.Name).backlog.latest(), v.Config(false)
		facts := overview.Facts{
			Name: v.c.Name, Class: shown[pipeline.ClassKey], DeadLetterTopic: strings.TrimSpace(shown[pipeline.DeadLetterTopicKey]),
			Statuses: statuses[i], Layout: seen.layout, Backlog: seen.backlog, BacklogErr: seen.err,
			CommitInterval: w.Config.own.Duration(flushIntervalKey), Figures: map[string]overview.Figures{},
		}
		facts.Unverified = w.observePartitions(ctx, v, seen)
		if trace, ok := w.statuses.LastTrace(v.c.Name); ok {
			facts.LastTrace = &trace
		}
		for id, figures := range byWorker {
			facts.Figures[id] = figures[v.c.Name]
		}
		overviews[i] = overview.Of(facts)
	}
	return overviews
}

// gatherFigures returns other workers' figures, by worker and connector. It waits for those of
// the wanted workers. A worker that has all the tasks itself writes nothing to Kafka.
func (w *Worker) gatherFigures(ctx context.Context, wanted map[string]bool) map[string]map[string]overview.Figures {
	byWorker := map[string]map[string]overview.Figures{}
	if len(wanted) == 0 {
		return byWorker
	}
	asked, err := w.statuses.Ask(ctx, w.id)
	for err == nil && time.Since(asked) < overviewWait && !answeredSince(asked, wanted, w.statuses.Answers()) {
		if !kafkaclient.Sleep(ctx, 20*time.Millisecond) {
			break
		}
	}
	for id, answer := range w.statuses.Answers() {
		var figures map[string]overview.Figures
		if answer.Decode(&figures) == nil {
			byWorker[id] = figures
		}
	}
	return byWorker
}

// answeredSince allows for an answer that overtook its question, in another partition.
func answeredSince(asked time.Time, wanted map[string]bool, answers map[string]state.Answer) bool {
	for id := range wanted {
		if answers[id].Heard.Before(asked.Add(-time.Second)) {
			return false
		}
	}
	return true
}

// A Share is this worker's part in one connector.
type Share struct {
	*Tally
	// Tasks are the statuses of those that it runs.
	Tasks []state.Status
	// Own is the connector's own status. Only the worker that has it has that, and the backlog.
	Own     *state.Status
	Backlog *source.Backlog // nil if Kafka has not told it of late
}

// Shares returns them by connector, from memory. It may be called before the worker is ready.
func (w *Worker) Shares() map[string]*Share {
	statuses := w.runner.statuses()
	for unit := range statuses {
		w.counts.of(unit.Connector)
	}
	shares := map[string]*Share{}
	for name, tally := range w.Counts() {
		shares[name] = &Share{Tally: tally}
	}
	for unit, status := range statuses {
		switch share := shares[unit.Connector]; {
		case share == nil: // just deleted
		case unit.Task != state.NoTask:
			share.Tasks = append(share.Tasks, status)
		default:
			share.Own = &status
			if seen := share.backlog.latest(); seen.err == nil {
				share.Backlog = &seen.backlog
			}
		}
	}
	return shares
}

// InCluster reports at once whether the worker is a member of its cluster.
func (w *Worker) InCluster() bool { return w.assignment.Load() != nil }
