package worker

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"vecsink/connector"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/internal/wake"
	"vecsink/internal/worker/baseline"
	"vecsink/internal/worker/overview"
	"vecsink/internal/worker/state"
)

const (
	samplePause = 5 * time.Second
	// overviewWait is the longest that an overview waits for Kafka and for other workers.
	overviewWait = 3 * time.Second
)

// A Monitor measures connectors' rates and lag, and sums them up for the whole cluster.
type Monitor struct {
	id         string
	compiler   Compiler
	state      *clusterState
	connectors *Connectors
	runner     *runner
	meters     *meterRegistry
	log        *slog.Logger
}

// run samples the meters until ctx ends, and answers other workers' requests for them. Only the worker
// that runs a connector's own work item samples its lag, so that one worker in the cluster does.
func (m *Monitor) run(ctx context.Context) {
	ticker := time.NewTicker(samplePause)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			m.sample(ctx)
		case <-m.state.statuses.Questions():
			bounded, cancel := context.WithTimeout(ctx, samplePause)
			if err := m.state.statuses.Answer(bounded, m.id, m.localMetrics()); err != nil && ctx.Err() == nil {
				m.log.Warn("cannot tell the other workers this one's metrics", "cause", err)
			}
			cancel()
		case <-ctx.Done():
			for _, meters := range m.meters.all() {
				meters.lag.close()
			}
			return
		}
	}
}

func (m *Monitor) sample(ctx context.Context) {
	for item := range m.runner.statuses() {
		if v, err := m.connectors.view(item.Connector); err == nil && item.Task == state.NoTask {
			lag := &m.meters.of(v.c.Name).lag
			m.observePartitions(ctx, v.c, lag.latest())
			lag.refresh(m.compiler, v.c)
			if slices.ContainsFunc(v.Statuses(), func(s state.Status) bool { return s.State != state.Running || s.Trace != "" }) {
				lag.expectNoProgress()
			}
		}
	}
	for _, meters := range m.meters.all() {
		meters.sample()
		meters.lag.closeIfIdle()
	}
}

// observePartitions passes the partitions in a lag sample on to the baseline, which notices added ones.
func (m *Monitor) observePartitions(ctx context.Context, c state.Connector, sample lagSample) {
	if sample.err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, overviewWait)
	defer cancel()
	_ = m.state.baselines.Of(c.Name).ObservePartitions(ctx, sample.backlog.Partitions, acceptedCodes(c)) // the next sample repeats it
}

// unverified returns the reasons for which the connector's store awaits a verify.
func (m *Monitor) unverified(name string, sample lagSample) []baseline.Risk {
	c, _ := m.state.configs.Get(name)
	return m.state.baselines.Of(name).Get().Unverified(sample.backlog.Partitions, acceptedCodes(c))
}

func acceptedCodes(c state.Connector) []string {
	return connector.SplitList(c.Config[pipeline.AcceptKey])
}

// samplesLag reports whether this is the worker that samples the connector's lag.
func (m *Monitor) samplesLag(name string) bool {
	_, own := m.runner.status(state.WorkItem{Connector: name, Task: state.NoTask})
	return own
}

// localMetrics returns this worker's metrics, by connector.
func (m *Monitor) localMetrics() map[string]overview.Metrics {
	all := map[string]overview.Metrics{}
	for name, meters := range m.meters.all() {
		metrics := meters.metrics()
		if m.samplesLag(name) {
			metrics.Trend = meters.lag.trend(m.compiler.Config.own.Duration(flushIntervalKey))
		}
		all[name] = metrics
	}
	return all
}

// Overviews returns how the connectors are doing, in the whole cluster. If Kafka is down it
// still answers, with what is known.
func (m *Monitor) Overviews(ctx context.Context, views ...View) []overview.Connector {
	ctx, cancel := context.WithTimeout(ctx, overviewWait)
	defer cancel()
	samples, statuses := make([]<-chan struct{}, len(views)), make([][]state.Status, len(views))
	others := map[string]bool{}
	for i, v := range views {
		samples[i], statuses[i] = m.meters.of(v.c.Name).lag.refresh(m.compiler, v.c), v.Statuses()
		for _, status := range statuses[i] {
			if status.WorkerID != m.id && status.State != state.Unassigned {
				others[status.WorkerID] = true
			}
		}
	}
	byWorker := m.gatherMetrics(ctx, others)
	for _, done := range samples {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	byWorker[m.id] = m.localMetrics()

	overviews := make([]overview.Connector, len(views))
	for i, v := range views {
		sample, shown := m.meters.of(v.c.Name).lag.latest(), v.Config(false)
		facts := overview.Facts{
			Name: v.c.Name, Class: shown[pipeline.ClassKey], DeadLetterTopic: strings.TrimSpace(shown[pipeline.DeadLetterTopicKey]),
			Statuses: statuses[i], Topology: sample.topology, Backlog: sample.backlog, BacklogErr: sample.err,
			CommitInterval: m.compiler.Config.own.Duration(flushIntervalKey), Metrics: map[string]overview.Metrics{},
		}
		m.observePartitions(ctx, v.c, sample)
		facts.Unverified = m.unverified(v.c.Name, sample)
		if trace, ok := m.state.statuses.LastTrace(v.c.Name); ok {
			facts.LastTrace = &trace
		}
		for id, metrics := range byWorker {
			facts.Metrics[id] = metrics[v.c.Name]
		}
		overviews[i] = overview.Of(facts)
	}
	return overviews
}

// gatherMetrics returns other workers' metrics, by worker and connector. It waits for those of
// the wanted workers. A worker that has all the tasks itself writes nothing to Kafka.
func (m *Monitor) gatherMetrics(ctx context.Context, wanted map[string]bool) map[string]map[string]overview.Metrics {
	byWorker := map[string]map[string]overview.Metrics{}
	if len(wanted) == 0 {
		return byWorker
	}
	asked, err := m.state.statuses.Ask(ctx, m.id)
	for err == nil && time.Since(asked) < overviewWait && !answeredSince(asked, wanted, m.state.statuses.Answers()) {
		if !wake.Sleep(ctx, 20*time.Millisecond) {
			break
		}
	}
	for id, answer := range m.state.statuses.Answers() {
		var metrics map[string]overview.Metrics
		if answer.Decode(&metrics) == nil {
			byWorker[id] = metrics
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

// A Share is what this worker runs of one connector, for its metrics.
type Share struct {
	*ConnectorMeters
	// Tasks are the statuses of the tasks that this worker runs.
	Tasks []state.Status
	// Own is the connector's own status. It and Backlog are set on one worker of the cluster.
	Own     *state.Status
	Backlog *source.Backlog // nil without a recent lag sample
	// Unverified says that the store may differ from the topics until a verify has run.
	Unverified bool
	// Unfindable is the number of collections in which searches miss objects.
	Unfindable int
}

// Shares returns the shares by connector, without waiting for Kafka. It may be called before the worker is ready.
func (m *Monitor) Shares() map[string]*Share {
	statuses := m.runner.statuses()
	for item := range statuses {
		m.meters.of(item.Connector)
	}
	shares := map[string]*Share{}
	for name, meters := range m.meters.all() {
		shares[name] = &Share{ConnectorMeters: meters}
	}
	for item, status := range statuses {
		share := shares[item.Connector]
		switch {
		case share == nil: // just deleted
		case item.Task != state.NoTask:
			share.Tasks = append(share.Tasks, status)
		default:
			share.Own = &status
			if sample := share.lag.latest(); sample.err == nil {
				share.Backlog = &sample.backlog
				for _, risk := range m.unverified(item.Connector, sample) {
					share.Unverified = true
					if risk.SearchAll {
						share.Unfindable++
					}
				}
			}
		}
	}
	return shares
}
