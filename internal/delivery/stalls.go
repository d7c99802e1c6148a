package delivery

import (
	"log/slog"
	"slices"
	"sync"
	"time"
)

// Stalls collects the transient errors that the parts of one task are retrying, for its status and log.
type Stalls struct {
	Log *slog.Logger
	// ReportAfter is how long a stall must last before OnChange hears of it. The log gets it at once.
	ReportAfter time.Duration
	// OnChange gets the oldest cause that still holds, or nil once none does. It must not block.
	OnChange func(cause error)

	mu       sync.Mutex
	current  []stall // oldest first
	reported bool
	timer    *time.Timer
	logged   time.Time
}

type stall struct {
	who   any
	cause error
	since time.Time
}

// Set records the error that one part is retrying, or clears it for nil. who is any comparable value that names the part.
func (s *Stalls) Set(who any, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.current, func(st stall) bool { return st.who == who })
	switch {
	case i < 0 && cause == nil:
		return
	case i < 0:
		s.current = append(s.current, stall{who, cause, time.Now()})
	case cause == nil:
		s.current = slices.Delete(s.current, i, i+1)
	default:
		s.current[i].cause = cause
	}
	const logEvery = 30 * time.Second
	if len(s.current) == 0 {
		s.logged = time.Time{}
		s.Log.Info("no longer retrying: the service answers, or the task stops")
	} else if cause != nil && time.Since(s.logged) > logEvery {
		s.logged = time.Now()
		s.Log.Warn("retrying", "cause", cause)
	}
	s.report()
}

// report calls OnChange with the oldest stall if that has lasted long enough, or else sets the timer. It needs s.mu.
func (s *Stalls) report() {
	if s.timer != nil {
		s.timer.Stop()
	}
	if len(s.current) == 0 {
		if s.reported {
			s.reported = false
			s.OnChange(nil)
		}
		return
	}
	if early := s.ReportAfter - time.Since(s.current[0].since); early > 0 && !s.reported {
		s.timer = time.AfterFunc(early, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.report()
		})
		return
	}
	s.reported = true
	s.OnChange(s.current[0].cause)
}
