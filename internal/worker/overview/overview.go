// Package overview says how a connector is doing, and what would make it faster, from its
// statuses, its backlog and every worker's metrics. It does no input or output.
package overview

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"vecsink/internal/embedding"
	"vecsink/internal/metrics"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/internal/worker/baseline"
	"vecsink/internal/worker/state"
)

// Facts are what an overview is made from.
type Facts struct {
	Name, Class, DeadLetterTopic string
	// Statuses are the connector's own, and then each task's.
	Statuses  []state.Status
	LastTrace *metrics.Incident
	Topology  pipeline.Topology
	// Backlog counts only if BacklogErr is nil.
	Backlog        source.Backlog
	BacklogErr     error
	CommitInterval time.Duration
	// Metrics are by worker.
	Metrics map[string]Metrics
	// Unverified lists the reasons for which the store awaits a verify.
	Unverified []baseline.Risk
}

// A Condition sums a connector up in a word.
type Condition string

// The conditions. Those from Unassigned on need a person.
const (
	OK         Condition = "ok"
	Behind     Condition = "behind"
	Waiting    Condition = "waiting" // for a topic to exist
	Paused     Condition = "paused"
	Stopped    Condition = "stopped"
	Unassigned Condition = "unassigned"
	Unverified Condition = "unverified" // the store may be wrong until a verify has run
	Unknown    Condition = "unknown"    // Kafka does not tell the lag
	Stuck      Condition = "stuck"
	Retrying   Condition = "retrying"
	Failed     Condition = "failed"
)

// Healthy reports whether the connector does what it was told to.
func (c Condition) Healthy() bool {
	return slices.Contains([]Condition{OK, Behind, Waiting, Paused, Stopped}, c)
}

// A Connector is one connector's overview, for the whole cluster. What is not known is nil.
type Connector struct {
	Name      string    `json:"name"`
	Class     string    `json:"class"`
	State     string    `json:"state"`
	Condition Condition `json:"condition"`
	Tasks     []Task    `json:"tasks"`
	IdleTasks int       `json:"idle_tasks"`

	Topics []Topic `json:"topics"`
	Lag    *int64  `json:"lag"`
	// Rate is the records finished in a second, and Incoming those that the topics gain.
	Rate           float64  `json:"rate"`
	Incoming       *float64 `json:"incoming"`
	CatchUpSeconds *float64 `json:"catch_up_seconds"`
	Delay          *Delay   `json:"delay_seconds"`

	Stages  []Stage `json:"stages"`
	Slowest string  `json:"slowest_stage,omitempty"`
	// Remedy is what would speed up a connector that is behind.
	Remedy Remedy   `json:"remedy,omitempty"`
	Advice []string `json:"advice"`

	// Records, by outcome, and Counters are sums since the workers started.
	Records         map[string]float64 `json:"records"`
	Counters        map[string]float64 `json:"counters"`
	LastError       *metrics.Incident  `json:"last_error"`
	DeadLetterTopic string             `json:"dead_letter_topic,omitempty"`
	// Unheard are the workers that run tasks, but whose metrics are missing.
	Unheard []string `json:"unheard_workers,omitempty"`
}

// A Task is one task's status.
type Task struct {
	ID int `json:"id"`
	state.Status
}

// A Topic is one that the connector reads.
type Topic struct {
	Name       string `json:"name"`
	Partitions int    `json:"partitions"`
	Lag        int64  `json:"lag"`
}

// Delay has upper bounds on the time from a record's timestamp to the store.
type Delay struct {
	Median float64 `json:"p50"`
	P99    float64 `json:"p99"`
}

// A Stage is one step that records pass, with its recent rates.
type Stage struct {
	Name string  `json:"name"`
	Rate float64 `json:"rate"`
	// SecondsPerRecord is nil while no record passes.
	SecondsPerRecord *float64 `json:"seconds_per_record"`
	// Load is the fraction of its available time that the stage was busy, from 0 to 1.
	Load float64 `json:"load"`
	// Dropped is the records that went no further, since the workers started, and Errors the bad ones among them.
	Dropped float64 `json:"dropped"`
	Errors  float64 `json:"errors"`
}

// EmbedStage runs within the write, which is shown without it.
const EmbedStage = embedding.MeterName

// An assessment builds an overview.
type assessment struct {
	Connector
	facts         Facts
	totals, rates Reading
	stuck         bool

	partitions int
	lagging    int // partitions that hold a real share of the lag
	running    int // tasks
	working    int // of those, the ones with something to do
}

// Of returns a connector's overview.
func Of(facts Facts) Connector {
	a := &assessment{facts: facts, Connector: Connector{
		Name: facts.Name, Class: facts.Class, State: facts.Statuses[0].State, DeadLetterTopic: facts.DeadLetterTopic,
		LastError: facts.LastTrace, Tasks: []Task{}, Topics: []Topic{}, Stages: []Stage{}, Advice: []string{},
	}}
	a.addFigures()
	a.addTasks()
	a.addBacklog()
	a.Condition = a.condition()
	a.addStages()
	a.advise()
	return a.Connector
}

func (a *assessment) addFigures() {
	a.totals.add(Reading{}, 1) // JSON shows empty maps, not null
	for _, metrics := range a.facts.Metrics {
		a.totals.add(metrics.Totals, 1)
		a.rates.add(metrics.Rates, 1)
		if metrics.Trend != nil {
			a.Incoming, a.stuck = &metrics.Trend.Incoming, metrics.Trend.Stuck
		}
		if skipped := metrics.LastSkipped; skipped != nil && (a.LastError == nil || skipped.At.After(a.LastError.At)) {
			a.LastError = skipped
		}
	}
	a.Records, a.Counters, a.Rate = a.totals.Outcomes, a.totals.Counters, sum(maps.Values(a.rates.Outcomes))
	if sum(slices.Values(a.rates.Delays[:])) > 0 {
		a.Delay = &Delay{Median: a.rates.delayAt(0.5), P99: a.rates.delayAt(0.99)}
	}
}

func (a *assessment) addTasks() {
	for id, status := range a.facts.Statuses[1:] {
		a.Tasks = append(a.Tasks, Task{id, status})
		if status.State != state.Running {
			continue
		}
		a.running++
		if _, heard := a.facts.Metrics[status.WorkerID]; !heard && !slices.Contains(a.Unheard, status.WorkerID) {
			a.Unheard = append(a.Unheard, status.WorkerID)
		}
	}
	// A current error takes precedence over a past one, and a failure over a retry.
	for _, wanted := range []string{state.Running, state.Failed} {
		for _, status := range a.facts.Statuses {
			if status.State == wanted && status.Trace != "" {
				a.LastError = &metrics.Incident{Message: status.Trace, At: time.Now()}
				if last := a.facts.LastTrace; last != nil && last.Message == status.Trace {
					a.LastError = last
				}
			}
		}
	}
}

func (a *assessment) addBacklog() {
	a.working = max(1, a.running)
	if a.facts.BacklogErr != nil {
		return
	}
	var lag, deepest int64
	spans := a.facts.Backlog.Partitions
	for _, span := range spans {
		if len(a.Topics) == 0 || a.Topics[len(a.Topics)-1].Name != span.Topic {
			a.Topics = append(a.Topics, Topic{Name: span.Topic})
		}
		topic := &a.Topics[len(a.Topics)-1]
		topic.Partitions++
		topic.Lag += span.Lag()
		lag, deepest = lag+span.Lag(), max(deepest, span.Lag())
	}
	for _, span := range spans {
		if span.Lag() > deepest/10 {
			a.lagging++
		}
	}
	a.Lag, a.partitions = &lag, len(spans)
	if a.partitions > 0 {
		a.IdleTasks = min(a.running, max(a.facts.Backlog.Idle, a.running-a.partitions))
	}
	a.working = max(1, a.running-a.IdleTasks)
	if !a.behind() {
		if lag == 0 || a.Rate > 0 {
			a.CatchUpSeconds = new(0.0)
		}
		return
	}
	a.working = min(a.working, a.lagging)
	if gain := a.Rate - *cmp.Or(a.Incoming, new(0.0)); gain > 0 && a.running > 0 {
		a.CatchUpSeconds = new(float64(lag) / gain)
	}
}

// behind leaves out the lag of records that are under way, or stored and not yet committed.
func (a *assessment) behind() bool {
	const underWay = 2 * time.Second
	if a.Lag == nil {
		return false
	}
	if a.running == 0 {
		return *a.Lag > 0
	}
	return float64(*a.Lag) > a.Rate*(a.facts.CommitInterval+underWay).Seconds()
}

func (a *assessment) condition() Condition {
	some := func(states ...string) bool {
		return slices.ContainsFunc(a.facts.Statuses, func(s state.Status) bool { return slices.Contains(states, s.State) })
	}
	switch {
	case some(state.Failed):
		return Failed
	case a.State == state.StateStopped:
		return Stopped
	case a.State == state.StatePaused:
		return Paused
	case slices.ContainsFunc(a.Tasks, func(t Task) bool { return t.Trace != "" }):
		return Retrying
	case some(state.Unassigned, state.Restarting):
		return Unassigned
	case a.Lag == nil:
		return Unknown
	case a.partitions == 0:
		return Waiting
	case a.stuck && *a.Lag > 0 && a.Rate == 0:
		return Stuck
	case len(a.facts.Unverified) > 0:
		return Unverified
	case a.behind():
		return Behind
	default:
		return OK
	}
}

func (a *assessment) addStages() {
	add := func(name string, busy float64, goroutines int) {
		stage := Stage{Name: name, Rate: a.rates.In[name], Load: min(1, busy/float64(goroutines)), Dropped: a.totals.Dropped[name], Errors: a.totals.Errors[name]}
		if stage.Rate > 0 {
			stage.SecondsPerRecord = new(busy / stage.Rate)
		}
		a.Stages = append(a.Stages, stage)
	}
	topology := a.facts.Topology
	if topology.Lanes == 0 { // the config does not compile
		return
	}
	for _, name := range topology.Serial {
		add(name, a.rates.Busy[name], a.working)
	}
	if _, embeds := a.totals.Busy[EmbedStage]; embeds {
		add(EmbedStage, a.rates.Busy[EmbedStage], a.working*topology.Lanes)
	}
	add(pipeline.WriteStage, max(0, a.rates.Busy[pipeline.WriteStage]-a.rates.Busy[EmbedStage]), a.working*topology.Lanes)
}

func sum(values iter.Seq[float64]) (total float64) {
	for value := range values {
		total += value
	}
	return total
}
