package caller

import (
	"runtime"
	"sync"
	"time"

	"vecsink/connector"
)

// nextBatchSize returns how many of the texts go into the next request. It is at least 1.
func (c *Caller) nextBatchSize(texts []string) int {
	texts = texts[:min(len(texts), c.batchSize.get())]
	if c.model.IsLocal() {
		return localBatchSize(texts)
	}
	bytes := 0
	for _, text := range texts {
		bytes += len(text)
	}
	if bytes <= c.maxTokens { // No token is shorter than a byte, so there is no need to count.
		return len(texts)
	}
	tokens := 0
	for i, text := range texts {
		tokens += c.model.CountTokens(text)
		if tokens > c.maxTokens {
			return max(i, 1)
		}
	}
	return len(texts)
}

// localBatchSize keeps requests to the local model just large enough for all cores.
// A larger one is no faster, and would hold its slot for seconds.
func localBatchSize(texts []string) int {
	const bytesPerCore = 16 << 10
	bytes := 0
	for i, text := range texts {
		bytes += len(text)
		if bytes > bytesPerCore*runtime.GOMAXPROCS(0) {
			return i + 1
		}
	}
	return len(texts)
}

// A batchSizeLimit is the maximum number of texts in a request.
type batchSizeLimit struct {
	configured int

	mu           sync.Mutex
	lowered      int
	loweredUntil time.Time
}

func (l *batchSizeLimit) get() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Now().Before(l.loweredUntil) {
		return l.lowered
	}
	return l.configured
}

// lower records that the service rejects larger requests. The lower limit expires, because
// the rejection may have been a temporary fault.
func (l *batchSizeLimit) lower(size int) {
	const lifetime = 10 * time.Minute
	l.mu.Lock()
	defer l.mu.Unlock()
	if size < l.lowered || time.Now().After(l.loweredUntil) {
		l.lowered, l.loweredUntil = size, time.Now().Add(lifetime)
	}
}

// A pause makes one response's Retry-After hold for all of a task's requests.
type pause struct {
	mu    sync.Mutex
	cause error
	until time.Time
}

// observe starts a pause if a request's error asks for one. Errors that a smaller request may avoid start none.
func (p *pause) observe(err error) {
	wait := connector.WaitOf(err)
	if wait <= 0 || isRejected(err) || isOverQuota(err) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cause, p.until = err, time.Now().Add(wait)
}

// check returns the pause's cause, with the time that remains, or nil if there is no pause.
func (p *pause) check() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if remaining := time.Until(p.until); remaining > 0 {
		return connector.After(remaining, p.cause)
	}
	return nil
}
