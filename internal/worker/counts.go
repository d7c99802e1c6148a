package worker

import (
	"maps"
	"sync"
	"time"

	"vecsink/connector"
	"vecsink/internal/delivery"
	"vecsink/internal/pipeline"
	"vecsink/internal/worker/overview"
)

// A Tally is what this worker has measured of one connector.
type Tally struct {
	Counts delivery.Counts
	Meters connector.Meters

	backlog backlogWatch

	mu      sync.Mutex
	history overview.History[overview.Reading]
}

// Reading returns the meters as they stand.
func (t *Tally) Reading() overview.Reading {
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

func (t *Tally) sample() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.history.Add(time.Now(), t.Reading())
}

func (t *Tally) figures() overview.Figures {
	t.mu.Lock()
	defer t.mu.Unlock()
	totals := t.Reading()
	then, earlier := t.history.Oldest()
	figures := overview.Figures{Totals: totals, Pace: totals.Since(earlier, time.Since(then))}
	if skipped := t.Meters.LastSkipped.Load(); skipped != nil {
		figures.LastSkipped = &connector.Incident{Message: trace(skipped.Message), At: skipped.At}
	}
	return figures
}

// counts holds a Tally for each connector that this worker has run or been asked about.
type counts struct {
	mu          sync.Mutex
	byConnector map[string]*Tally
}

func (c *counts) of(connector string) *Tally {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byConnector == nil {
		c.byConnector = map[string]*Tally{}
	}
	if c.byConnector[connector] == nil {
		c.byConnector[connector] = new(Tally)
		c.byConnector[connector].sample()
	}
	return c.byConnector[connector]
}

// Counts returns them for the connectors that still exist, since the worker started.
func (w *Worker) Counts() map[string]*Tally {
	w.counts.mu.Lock()
	defer w.counts.mu.Unlock()
	for name, tally := range w.counts.byConnector {
		if _, exists := w.configs.Get(name); !exists {
			tally.backlog.close()
			delete(w.counts.byConnector, name)
		}
	}
	return maps.Clone(w.counts.byConnector)
}
