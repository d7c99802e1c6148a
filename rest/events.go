package rest

import (
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"vecsink/internal/jobs"
)

// An eventStream answers with one JSON object a line. It starts at the first event, so an
// error before that still gets its own status. Progress is repeated, which keeps proxies from hanging up.
type eventStream struct {
	w       http.ResponseWriter
	start   sync.Once
	stopped chan struct{} // nil until the stream starts
	ticker  sync.WaitGroup

	writing sync.Mutex

	mu       sync.Mutex
	progress jobs.Progress
}

// Progress implements [jobs.Observer].
func (s *eventStream) Progress(p jobs.Progress) {
	s.mu.Lock()
	s.progress = p
	s.mu.Unlock()
	s.start.Do(s.open)
}

// Found implements [jobs.Observer].
func (s *eventStream) Found(f jobs.Finding) error {
	s.start.Do(s.open)
	return s.send(jobs.Event{Finding: &f})
}

func (s *eventStream) open() {
	_ = http.NewResponseController(s.w).SetReadDeadline(time.Time{}) // the body has been read
	s.w.Header().Set("Content-Type", "application/x-ndjson")
	s.w.Header().Set("X-Content-Type-Options", "nosniff")
	s.w.Header().Set("X-Accel-Buffering", "no")
	stopped := make(chan struct{})
	s.stopped = stopped
	s.ticker.Go(func() {
		for {
			s.mu.Lock()
			progress := s.progress
			s.mu.Unlock()
			_ = s.send(jobs.Event{Progress: &progress}) // the request's context ends when its client is gone
			select {
			case <-stopped:
				return
			case <-time.After(500 * time.Millisecond):
			}
		}
	})
}

func (s *eventStream) send(event jobs.Event) error {
	const slowestReader = 5 * time.Minute
	s.writing.Lock()
	defer s.writing.Unlock()
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(slowestReader))
	defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // it fails only where setting it did
	if err := json.NewEncoder(s.w).Encode(event); err != nil || event.Finding != nil {
		return err
	}
	return control.Flush()
}

// stop ends the progress lines. It may be repeated.
func (s *eventStream) stop() {
	if s.stopped != nil {
		close(s.stopped)
		s.ticker.Wait()
		s.stopped = nil
	}
}

func (s *eventStream) finish(result *jobs.Result, err error) {
	if err != nil && s.stopped == nil {
		errorReply(err).write(s.w)
		return
	}
	s.start.Do(s.open)
	s.stop()
	event := jobs.Event{Result: result}
	if err != nil {
		event.Error = err.Error()
	}
	_ = s.send(event) // fails only if the client has gone
}
