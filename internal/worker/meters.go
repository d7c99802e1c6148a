package worker

import (
	"maps"
	"sync"
	"time"

	"vecsink/internal/delivery"
	"vecsink/internal/metrics"
	"vecsink/internal/pipeline"
	"vecsink/internal/worker/overview"
)

// A ConnectorMeters is what this worker has measured of one connector.
type ConnectorMeters struct {
	Counts delivery.Counts
	Meters metrics.Meters

	lag lagSampler

	mu      sync.Mutex
	history overview.History[overview.Reading]
}

// Reading returns the meters as they stand.
func (t *ConnectorMeters) Reading() overview.Reading {
	r := overview.Reading{
		Outcomes: map[string]float64{}, Counters: map[string]float64{},
		In: map[string]float64{}, Dropped: map[string]float64{}, Errors: map[string]float64{}, Busy: map[string]float64{},
		Blocked: time.Duration(t.Meters.Blocked.Load()).Seconds(),
	}
	for outcome := range t.Counts {
		r.Outcomes[pipeline.Outcome(outcome).String()] = float64(t.Counts[outcome].Load())
	}
	for name, counter := range t.Meters.Counters() {
		r.Counters[name] = float64(counter.Load())
	}
	for _, s := range t.Meters.Stages() {
		r.In[s.Name], r.Busy[s.Name] = float64(s.In.Load()), time.Duration(s.Busy.Load()).Seconds()
		r.Dropped[s.Name], r.Errors[s.Name] = float64(s.Dropped.Load()), float64(s.Errors.Load())
	}
	for i, count := range t.Meters.Delay.Load().Buckets {
		r.Delays[i] = float64(count)
	}
	return r
}

func (t *ConnectorMeters) sample() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.history.Add(time.Now(), t.Reading())
}

func (t *ConnectorMeters) metrics() overview.Metrics {
	t.mu.Lock()
	defer t.mu.Unlock()
	totals := t.Reading()
	then, earlier := t.history.Oldest()
	own := overview.Metrics{Totals: totals, Rates: totals.Since(earlier, time.Since(then))}
	if skipped := t.Meters.LastSkipped.Load(); skipped != nil {
		own.LastSkipped = &metrics.Incident{Message: trace(skipped.Message), At: skipped.At}
	}
	return own
}

// A meterRegistry holds the ConnectorMeters for each connector that this worker has run or been asked about.
type meterRegistry struct {
	state *clusterState

	mu          sync.Mutex
	byConnector map[string]*ConnectorMeters
}

func (c *meterRegistry) of(connector string) *ConnectorMeters {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byConnector == nil {
		c.byConnector = map[string]*ConnectorMeters{}
	}
	if c.byConnector[connector] == nil {
		c.byConnector[connector] = new(ConnectorMeters)
		c.byConnector[connector].sample()
	}
	return c.byConnector[connector]
}

// all returns the meters of the connectors that still exist, and drops the others.
func (c *meterRegistry) all() map[string]*ConnectorMeters {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, meters := range c.byConnector {
		if _, exists := c.state.configs.Get(name); !exists {
			meters.lag.close()
			delete(c.byConnector, name)
		}
	}
	return maps.Clone(c.byConnector)
}
