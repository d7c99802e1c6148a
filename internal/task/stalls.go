package task

import (
	"log/slog"
	"slices"
	"sync"
	"time"
)

// Stalls collects what the parts of one task are waiting out, for its status and log.
type Stalls struct {
	Log *slog.Logger
	// Patience is how long a stall must last before OnChange hears of it. The log gets it at once.
	Patience time.Duration
	// OnChange gets the oldest cause that still holds, or nil once none does. It must not block.
	OnChange func(cause error)

	mu      sync.Mutex
	current []stall // oldest first
	shown   bool
	ripens  *time.Timer
	logged  time.Time
}

type stall struct {
	who   any
	cause error
	since time.Time
}

// Set notes what one part, named by any comparable value, is waiting out. Nil clears it.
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
	s.show()
}

// show needs s.mu.
func (s *Stalls) show() {
	if s.ripens != nil {
		s.ripens.Stop()
	}
	if len(s.current) == 0 {
		if s.shown {
			s.shown = false
			s.OnChange(nil)
		}
		return
	}
	if early := s.Patience - time.Since(s.current[0].since); early > 0 && !s.shown {
		s.ripens = time.AfterFunc(early, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.show()
		})
		return
	}
	s.shown = true
	s.OnChange(s.current[0].cause)
}
