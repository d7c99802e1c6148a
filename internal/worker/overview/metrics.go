package overview

import (
	"slices"
	"time"

	"vecsink/internal/metrics"
)

// Metrics are what one worker knows of one connector. They travel between workers, which may
// be of different releases, so a field may be added but never changed.
type Metrics struct {
	// Totals are since the worker started.
	Totals Reading `json:"totals"`
	// Rates is their recent growth per second.
	Rates       Reading           `json:"pace"`
	LastSkipped *metrics.Incident `json:"last_skipped,omitempty"`
	// Trend comes from the one worker that watches the connector's topics.
	Trend *Trend `json:"trend,omitempty"`
}

// A Trend is how the topics and the commits have moved.
type Trend struct {
	// Incoming is in offsets a second.
	Incoming float64 `json:"incoming"`
	// Stuck says that records have waited a long time, and no commit has moved.
	Stuck bool `json:"stuck"`
}

// A Reading is a connector's meters at one moment, or a sum or difference of such.
type Reading struct {
	Outcomes map[string]float64 `json:"outcomes,omitempty"`
	Counters map[string]float64 `json:"counters,omitempty"`
	// By stage: the records that it took and dropped, the bad ones among those, and its seconds.
	In      map[string]float64 `json:"in,omitempty"`
	Dropped map[string]float64 `json:"dropped,omitempty"`
	Errors  map[string]float64 `json:"errors,omitempty"`
	Busy    map[string]float64 `json:"busy,omitempty"`
	// Blocked is the seconds that tasks waited for their writes.
	Blocked float64 `json:"blocked,omitempty"`
	// Delays are the counts of a [metrics.Histogram].
	Delays [len(metrics.DelayBounds) + 1]float64 `json:"delays,omitzero"`
}

// add adds a multiple of other.
func (r *Reading) add(other Reading, factor float64) {
	addAll := func(to *map[string]float64, from map[string]float64) {
		if *to == nil {
			*to = map[string]float64{}
		}
		for name, value := range from {
			(*to)[name] += factor * value
		}
	}
	addAll(&r.Outcomes, other.Outcomes)
	addAll(&r.Counters, other.Counters)
	addAll(&r.In, other.In)
	addAll(&r.Dropped, other.Dropped)
	addAll(&r.Errors, other.Errors)
	addAll(&r.Busy, other.Busy)
	r.Blocked += factor * other.Blocked
	for i, count := range other.Delays {
		r.Delays[i] += factor * count
	}
}

// Since returns the growth in a second from an earlier reading.
func (r Reading) Since(earlier Reading, elapsed time.Duration) Reading {
	var growth, rates Reading
	growth.add(r, 1)
	growth.add(earlier, -1)
	rates.add(growth, 1/max(elapsed, time.Second).Seconds())
	return rates
}

// delayAt returns the bound, in seconds, under which that share of the delays fall. Past the
// last bound it is that bound.
func (r Reading) delayAt(share float64) float64 {
	rest := share * sum(slices.Values(r.Delays[:]))
	for i, bound := range metrics.DelayBounds {
		rest -= r.Delays[i]
		if rest <= 0 {
			return float64(bound) / 1000
		}
	}
	return float64(metrics.DelayBounds[len(metrics.DelayBounds)-1]) / 1000
}

// Window is roughly how far back rates are measured.
const Window = 20 * time.Second

// A History keeps the samples of one Window.
type History[T any] struct {
	times   []time.Time
	samples []T
}

// Add keeps a sample, and forgets those that are no longer needed.
func (h *History[T]) Add(at time.Time, sample T) {
	h.times, h.samples = append(h.times, at), append(h.samples, sample)
	for len(h.times) > 1 && at.Sub(h.times[0]) > Window {
		h.times, h.samples = slices.Delete(h.times, 0, 1), slices.Delete(h.samples, 0, 1)
	}
}

// Oldest returns the sample at the window's start. There must be one.
func (h *History[T]) Oldest() (time.Time, T) { return h.times[0], h.samples[0] }
