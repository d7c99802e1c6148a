// Package metrics holds what a connector's tasks measure, for the REST API and Prometheus to report.
package metrics

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"vecsink/connector"
)

// Meters holds what one connector's tasks measure on one worker. The zero value is ready.
type Meters struct {
	// Delay is the time from a record's timestamp until the store has acknowledged it.
	Delay Delays
	// Blocked is the nanoseconds for which tasks took nothing in, as their writes were behind.
	Blocked atomic.Int64
	// LastSkipped is why a recent bad record was tolerated.
	LastSkipped atomic.Pointer[Incident]

	mu       sync.Mutex
	stages   []*Stage
	counters map[string]*atomic.Int64
}

// Of returns the meters behind a host's counters. A host that the worker did not make gets ones that nobody reads.
func Of(host *connector.Host) *Meters {
	if meters, ok := host.Meters.(*Meters); ok {
		return meters
	}
	return new(Meters)
}

// An Incident is an error, without secrets, and when it was seen.
type Incident struct {
	Message string    `json:"message"`
	At      time.Time `json:"at"`
}

// DelayBounds are the upper bounds of a [Histogram]'s buckets, in milliseconds. One more has no bound.
var DelayBounds = [...]int64{5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 300_000, 900_000, 3_600_000, 21_600_000, 86_400_000}

// A Histogram counts delays by size.
type Histogram struct {
	Buckets [len(DelayBounds) + 1]int64 `json:"buckets"`
	Seconds float64                     `json:"seconds"` // their sum
}

// Observe counts a record that was stamped at one time and done at another. A record with no
// timestamp is left out, and one from a clock that runs ahead has no delay.
func (h *Histogram) Observe(stamped, done time.Time) {
	millis := stamped.UnixMilli()
	if millis <= 0 {
		return
	}
	delay := max(0, done.UnixMilli()-millis)
	bucket, _ := slices.BinarySearch(DelayBounds[:], delay)
	h.Buckets[bucket]++
	h.Seconds += float64(delay) * 1e-3
}

// Delays is a Histogram that goroutines share. Each adds a batch at a time.
type Delays struct {
	mu    sync.Mutex
	total Histogram
}

// Add counts a batch's delays.
func (d *Delays) Add(batch *Histogram) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i, n := range batch.Buckets {
		d.total.Buckets[i] += n
	}
	d.total.Seconds += batch.Seconds
}

// Load returns all that have been counted.
func (d *Delays) Load() Histogram {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.total
}

// A Stage measures one part of a record's path.
type Stage struct {
	Name string
	// Busy is in nanoseconds, summed over calls that overlap.
	In, Dropped, Busy atomic.Int64
	// Errors are the bad records among those dropped.
	Errors atomic.Int64
}

// ObserveRefusal notes a bad record that Observe does not count as dropped.
func (s *Stage) ObserveRefusal() {
	s.Dropped.Add(1)
	s.Errors.Add(1)
}

// Observe notes that the stage took in so many records, and dropped some of them.
func (s *Stage) Observe(in, dropped int, took time.Duration) {
	s.In.Add(int64(in))
	s.Dropped.Add(int64(dropped))
	s.Busy.Add(int64(took))
}

// Stage returns the stage of that name, which it adds if need be.
func (m *Meters) Stage(name string) *Stage {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i := slices.IndexFunc(m.stages, func(s *Stage) bool { return s.Name == name }); i >= 0 {
		return m.stages[i]
	}
	stage := &Stage{Name: name}
	m.stages = append(m.stages, stage)
	return stage
}

// Stages returns them in the order they were added.
func (m *Meters) Stages() []*Stage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.stages)
}

// Counter returns the counter of that name, such as "embedding_calls", which it adds if need be.
func (m *Meters) Counter(name string) *atomic.Int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.counters[name] == nil {
		if m.counters == nil {
			m.counters = map[string]*atomic.Int64{}
		}
		m.counters[name] = new(atomic.Int64)
	}
	return m.counters[name]
}

// Counters returns them by name.
func (m *Meters) Counters() map[string]*atomic.Int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.counters)
}
