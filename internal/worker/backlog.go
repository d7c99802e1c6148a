package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/internal/worker/overview"
	"vecsink/internal/worker/state"
)

const (
	lookTimeout = 10 * time.Second
	// A look serves all who ask within lookReuse, and is not believed after lookLife.
	lookReuse = time.Second
	lookLife  = 30 * time.Second
	// stuckAfter is on top of the time between commits.
	stuckAfter = time.Minute
)

var errNoLook = errors.New("Kafka has not answered")

// A backlogWatch looks at one connector's backlog in Kafka. Looks run one at a time on a
// goroutine of their own, so that whoever asks decides how long to wait.
type backlogWatch struct {
	mu      sync.Mutex
	looking chan struct{} // closed when the look in progress ends; nil if there is none
	probe   *probe        // nil until the next look makes one
	closed  bool

	last    look
	history overview.History[[]source.Span]
	moved   time.Time // when the commits last did, or had no reason to
}

// A look is what was seen at one time.
type look struct {
	at      time.Time
	version int64 // of the config
	layout  pipeline.Topology
	backlog source.Backlog
	err     error
}

// A probe is what one version of a config needs for its looks.
type probe struct {
	version int64
	layout  pipeline.Topology
	client  source.Client
	redact  func(string) string
}

func (w *Worker) newProbe(c state.Connector) (*probe, error) {
	if !w.runs(c.Config) {
		return nil, errors.New("vecsink does not run this class")
	}
	compiled := w.compile(c.Config)
	if compiled.Err() != nil {
		return nil, errors.New("the config is invalid")
	}
	client := compiled.source.Client("connector-lag-" + c.Name)
	return &probe{version: c.Version, layout: compiled.plan.Topology(), client: client, redact: compiled.redactor.Redact}, nil
}

func (p *probe) close() {
	if p != nil {
		go p.client.Close() // it waits for the calls that were left behind
	}
}

// refresh starts a look unless one is recent, and returns a channel that is closed when it has ended.
func (b *backlogWatch) refresh(w *Worker, c state.Connector) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.looking != nil {
		return b.looking
	}
	done := make(chan struct{})
	if b.closed || b.last.version == c.Version && time.Since(b.last.at) < lookReuse {
		close(done)
		return done
	}
	p := b.probe
	b.looking, b.probe = done, nil
	go func() {
		defer close(done)
		b.note(w.lookAt(c, p))
	}()
	return done
}

// lookAt returns the probe too, if it is fit for the next look. After an error a new one learns
// of moved leaders and rotated secrets.
func (w *Worker) lookAt(c state.Connector, p *probe) (seen look, kept *probe) {
	seen.version = c.Version
	if p == nil || p.version != c.Version {
		p.close()
		p, seen.err = w.newProbe(c)
		if seen.err != nil {
			return seen, nil
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookTimeout)
	defer cancel()
	seen.layout = p.layout
	seen.backlog, seen.err = p.client.Backlog(ctx)
	if seen.err != nil {
		seen.err = errors.New(p.redact(seen.err.Error()))
		p.close()
		return seen, nil
	}
	return seen, p
}

func (b *backlogWatch) note(seen look, p *probe) {
	b.mu.Lock()
	defer b.mu.Unlock()
	seen.at = time.Now()
	if seen.err == nil {
		b.history.Add(seen.at, seen.backlog.Partitions)
	}
	if !standsStill(b.last.backlog.Partitions, seen.backlog.Partitions) {
		b.moved = seen.at
	}
	b.last, b.looking = seen, nil
	if b.closed {
		p.close()
	} else {
		b.probe = p
	}
}

// standsStill reports whether records were waiting, and no commit has moved since.
func standsStill(before, after []source.Span) (waiting bool) {
	if len(before) != len(after) {
		return false
	}
	for i, span := range before {
		if span.Next != after[i].Next {
			return false
		}
		waiting = waiting || span.Lag() > 0
	}
	return waiting
}

// latest returns the last look, with an error if that is too old to go by.
func (b *backlogWatch) latest() look {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.last.at) > lookLife {
		return look{layout: b.last.layout, err: errNoLook}
	}
	return b.last
}

// trend is nil until there are two looks with some time between them.
func (b *backlogWatch) trend(commitInterval time.Duration) *overview.Trend {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.last.err != nil || time.Since(b.last.at) > lookLife {
		return nil
	}
	then, earlier := b.history.Oldest()
	elapsed := b.last.at.Sub(then)
	if elapsed < lookReuse {
		return nil
	}
	ends := map[source.Span]int64{}
	for _, span := range earlier {
		ends[source.Span{Topic: span.Topic, Partition: span.Partition}] = span.End
	}
	var gained int64
	for _, span := range b.last.backlog.Partitions {
		if end, known := ends[source.Span{Topic: span.Topic, Partition: span.Partition}]; known {
			gained += max(0, span.End-end)
		}
	}
	return &overview.Trend{Incoming: float64(gained) / elapsed.Seconds(), Stuck: b.last.at.Sub(b.moved) > stuckAfter+commitInterval}
}

// expectNoProgress keeps a pause or an outage from counting as time stuck.
func (b *backlogWatch) expectNoProgress() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.moved = time.Now()
}

// rest gives up the connections if nobody has asked of late.
func (b *backlogWatch) rest() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.last.at) > lookLife {
		b.probe.close()
		b.probe = nil
	}
}

func (b *backlogWatch) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.probe.close()
	b.probe, b.closed = nil, true
}
