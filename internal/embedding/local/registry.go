package local

import (
	"context"
	"fmt"
	"sync"
	"time"

	"vecsink/connector"
)

// shared keeps an unused model long enough that searches, restarts and retries need not load it again.
var shared = &registry{linger: 5 * time.Minute}

// A registry loads each model once, and drops it when it has been unused for the linger time.
type registry struct {
	linger time.Duration

	mu      sync.Mutex // guards entries, and each one's users and expiry
	entries map[string]*entry
}

type entry struct {
	key string
	// users counts the open Models and the Loads that wait.
	users  int
	expiry *time.Timer
	cancel context.CancelFunc
	// status is the download's latest progress message.
	status watchedText

	loaded chan struct{} // closed once engine or err is set
	engine *engine
	err    error
}

func (r *registry) load(ctx context.Context, options Options) (*Model, error) {
	from, err := originOf(options)
	if err != nil {
		return nil, connector.Fatal.Mark(err)
	}
	e := r.acquire(from)
	if err := e.wait(ctx, options.Progress); err != nil {
		r.release(e)
		return nil, connector.ClassOf(err, connector.Fatal).Mark(fmt.Errorf("load the model %s: %w", from.name, err))
	}
	return newModel(e.engine, func() { r.release(e) }), nil
}

func (r *registry) acquire(from origin) *entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[from.key]
	if e == nil {
		ctx, cancel := context.WithCancel(context.Background())
		e = &entry{key: from.key, cancel: cancel, loaded: make(chan struct{})}
		if r.entries == nil {
			r.entries = map[string]*entry{}
		}
		r.entries[e.key] = e
		go func() {
			defer close(e.loaded)
			e.engine, e.err = from.load(ctx, e.status.set)
		}()
	}
	if e.expiry != nil {
		e.expiry.Stop()
	}
	e.users++
	return e
}

func (r *registry) release(e *entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e.users--
	if e.failed() { // A Load has returned the error, so the next one tries again.
		r.drop(e)
	} else if e.users == 0 {
		e.expiry = time.AfterFunc(r.linger, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			if e.users == 0 {
				r.drop(e)
			}
		})
	}
}

func (r *registry) drop(e *entry) {
	e.cancel()
	if r.entries[e.key] == e {
		delete(r.entries, e.key)
	}
}

func (e *entry) failed() bool {
	select {
	case <-e.loaded:
		return e.err != nil
	default:
		return false
	}
}

// wait calls progress on the caller's goroutine, so never after Load has returned.
func (e *entry) wait(ctx context.Context, progress func(string)) error {
	select {
	case <-e.loaded:
		return e.err
	default:
	}
	var reported string
	report := func() <-chan struct{} {
		status, changed := e.status.get()
		if status != reported && progress != nil {
			progress(status)
		}
		reported = status
		return changed
	}
	for {
		select {
		case <-report():
		case <-e.loaded:
			report()
			return e.err
		case <-ctx.Done():
			if reported != "" {
				return connector.Transient.Mark(fmt.Errorf("still %s: %w", reported, ctx.Err()))
			}
			return connector.Transient.Mark(ctx.Err())
		}
	}
}

// A watchedText is a string whose changes any number of goroutines can wait for.
type watchedText struct {
	mu      sync.Mutex
	text    string
	changed chan struct{}
}

func (l *watchedText) set(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed != nil {
		close(l.changed)
	}
	l.text, l.changed = text, nil
}

func (l *watchedText) get() (text string, changed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return l.text, l.changed
}
