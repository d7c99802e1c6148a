package rest

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"vecsink/internal/delivery"
	"vecsink/internal/embedding/caller"
	"vecsink/internal/embedding/embedder"
	"vecsink/internal/metrics"
	"vecsink/internal/version"
	"vecsink/internal/worker"
	"vecsink/internal/worker/state"
)

// A family is a metric whose first label is the connector.
type family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func newFamily(kind prometheus.ValueType, name, help string, labels ...string) family {
	return family{prometheus.NewDesc("vecsink_"+name, help, append([]string{"connector"}, labels...), nil), kind}
}

const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue

var (
	buildInfo   = prometheus.NewDesc("vecsink_build_info", "Always 1.", []string{"version"}, nil)
	workerReady = prometheus.NewDesc("vecsink_worker_ready", "Whether this worker is in its cluster.", nil, nil)

	recordsTotal   = newFamily(counter, "records_total", "Records that this worker has finished with, by what became of them.", "outcome")
	delaySeconds   = newFamily(prometheus.UntypedValue, "delay_seconds", "Time from a record's timestamp until the store acknowledged it.")
	stageSeconds   = newFamily(counter, "stage_seconds_total", "Time in a stage, summed over calls that overlap. The write includes embed.", "stage")
	stageRecords   = newFamily(counter, "stage_records_total", "Records that a stage took.", "stage")
	stageDropped   = newFamily(counter, "stage_dropped_total", "Records that went no further than a stage.", "stage")
	stageErrors    = newFamily(counter, "stage_errors_total", "Bad records, among those that a stage dropped.", "stage")
	blockedSeconds = newFamily(counter, "blocked_seconds_total", "Time that tasks stopped polling because their writes were behind.")
	tasksByState   = newFamily(gauge, "tasks", "This worker's tasks, by state.", "state")

	connectorState        = newFamily(gauge, "connector_state", "1 for the connector's own state, and 0 for the others.", "state")
	lagKnown              = newFamily(gauge, "lag_known", "Whether the connector's lag has been measured recently.")
	lagRecords            = newFamily(gauge, "lag_records", "Offsets that the connector has yet to commit.", "topic")
	partitionCount        = newFamily(gauge, "partitions", "Partitions that the connector reads.", "topic")
	unfindableCollections = newFamily(gauge, "unfindable_collections", "Collections in which searches miss objects that the tasks cannot repair.")
	unverified            = newFamily(gauge, "unverified", "Whether the store may differ from the topics until a verify has run.")

	// By the names that [metrics.Meters] has for them. All start at 0, so that rate() sees the first event.
	meterCounters = map[string]family{
		delivery.RetriesCounter:  newFamily(counter, "retries_total", "Attempts that were repeated after a transient error."),
		delivery.LostCounter:     newFamily(counter, "lost_offsets_total", "Offsets that left their topic before they were read."),
		delivery.RewritesCounter: newFamily(counter, "join_rewrites_total", "Documents that were made again because a joined row changed."),
		caller.CallsCounter:      newFamily(counter, "embedding_calls_total", "Calls to the embedding provider."),
		caller.TextsCounter:      newFamily(counter, "embedding_texts_total", "Texts that were embedded."),
		embedder.SavedCounter:    newFamily(counter, "embedding_texts_saved_total", "Texts that were not embedded, as their vector was known."),
	}
)

const retryingState = "retrying" // running, with a trace

var states = []string{state.Running, state.Failed, state.StatePaused, state.StateStopped, state.Unassigned, state.Restarting}

// metrics answers from memory, so a scrape never waits for Kafka.
func (a *api) metrics() http.HandlerFunc {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), workerCollector{a.health, a.monitor})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP
}

type workerCollector struct {
	health  *worker.Health
	monitor *worker.Monitor
}

// Describe sends no descriptors, as the metrics come and go with the connectors.
func (workerCollector) Describe(chan<- *prometheus.Desc) {}

func (c workerCollector) Collect(metrics chan<- prometheus.Metric) {
	metrics <- prometheus.MustNewConstMetric(buildInfo, gauge, 1, version.Version())
	metrics <- prometheus.MustNewConstMetric(workerReady, gauge, oneIf(c.health.InCluster()))
	for name, share := range c.monitor.Shares() {
		s := series{metrics, strings.ToValidUTF8(name, "\ufffd")}
		s.putMeters(share.ConnectorMeters)
		s.putTasks(share.Tasks)
		if share.Own != nil {
			s.putConnector(share)
		}
	}
}

// series sends one connector's metrics.
type series struct {
	metrics   chan<- prometheus.Metric
	connector string
}

func (s series) put(f family, value float64, labels ...string) {
	s.metrics <- prometheus.MustNewConstMetric(f.desc, f.kind, value, append([]string{s.connector}, labels...)...)
}

func (s series) putEach(f family, byLabel map[string]float64) {
	for label, value := range byLabel {
		s.put(f, value, strings.ToValidUTF8(label, "\ufffd"))
	}
}

func (s series) putMeters(meters *worker.ConnectorMeters) {
	reading := meters.Reading()
	s.putEach(recordsTotal, reading.Outcomes)
	s.putEach(stageSeconds, reading.Busy)
	s.putEach(stageRecords, reading.In)
	s.putEach(stageDropped, reading.Dropped)
	s.putEach(stageErrors, reading.Errors)
	s.put(blockedSeconds, reading.Blocked)
	for name, f := range meterCounters {
		s.put(f, reading.Counters[name])
	}

	delays, count, buckets := meters.Meters.Delay.Load(), uint64(0), map[float64]uint64{}
	for i, n := range delays.Buckets {
		count += uint64(n)
		if i < len(metrics.DelayBounds) {
			buckets[float64(metrics.DelayBounds[i])/1000] = count
		}
	}
	s.metrics <- prometheus.MustNewConstHistogram(delaySeconds.desc, count, delays.Seconds, buckets, s.connector)
}

func (s series) putTasks(tasks []state.Status) {
	counts := map[string]float64{retryingState: 0}
	for _, name := range states {
		counts[strings.ToLower(name)] = 0
	}
	for _, status := range tasks {
		if status.State == state.Running && status.Trace != "" {
			counts[retryingState]++
		} else {
			counts[strings.ToLower(status.State)]++
		}
	}
	s.putEach(tasksByState, counts)
}

func (s series) putConnector(share *worker.Share) {
	for _, name := range states {
		s.put(connectorState, oneIf(share.Own.State == name), strings.ToLower(name))
	}
	s.put(lagKnown, oneIf(share.Backlog != nil))
	if share.Backlog == nil {
		return
	}
	lags, partitions := map[string]float64{}, map[string]float64{}
	for _, span := range share.Backlog.Partitions {
		lags[span.Topic] += float64(span.Lag())
		partitions[span.Topic]++
	}
	s.putEach(lagRecords, lags)
	s.putEach(partitionCount, partitions)
	s.put(unfindableCollections, float64(share.Unfindable))
	s.put(unverified, oneIf(share.Unverified))
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
