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
	sampleTimeout = 10 * time.Second
	// A sample is reused by all who ask within sampleReuse, and counts as unknown after sampleMaxAge.
	sampleReuse  = time.Second
	sampleMaxAge = 30 * time.Second
	// stuckAfter is how long commits must stand still, beyond the commit interval, to count as stuck.
	stuckAfter = time.Minute
)

var errNoSample = errors.New("Kafka has not answered")

// A lagSampler measures one connector's lag. It takes one sample at a time, on a
// goroutine of its own, so that whoever asks decides how long to wait.
type lagSampler struct {
	mu       sync.Mutex
	sampling chan struct{} // closed when the sample in progress ends; nil if there is none
	client   *lagClient    // nil until the next sample makes one
	closed   bool

	last    lagSample
	history overview.History[[]source.Span]
	moved   time.Time // when the commits last advanced, or had no reason to
}

// A lagSample is the connector's backlog at one time.
type lagSample struct {
	at       time.Time
	version  int64 // of the config
	topology pipeline.Topology
	backlog  source.Backlog
	err      error
}

// A lagClient is the client with which samples are taken under one version of a config.
type lagClient struct {
	version  int64
	topology pipeline.Topology
	source   source.Client
	redact   func(string) string
}

func newLagClient(compiler Compiler, c state.Connector) (*lagClient, error) {
	if !compiler.runs(c.Config) {
		return nil, errors.New("vecsink does not run this class")
	}
	compiled := compiler.compile(c.Config)
	if compiled.Err() != nil {
		return nil, errors.New("the config is invalid")
	}
	client := compiled.source.Client("connector-lag-" + c.Name)
	return &lagClient{version: c.Version, topology: compiled.plan.Topology(), source: client, redact: compiled.redactor.Redact}, nil
}

func (client *lagClient) close() {
	if client != nil {
		go client.source.Close() // it waits for the calls that were left behind
	}
}

// refresh starts a sample unless one is recent, and returns a channel that is closed when it has ended.
func (l *lagSampler) refresh(compiler Compiler, c state.Connector) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sampling != nil {
		return l.sampling
	}
	done := make(chan struct{})
	if l.closed || l.last.version == c.Version && time.Since(l.last.at) < sampleReuse {
		close(done)
		return done
	}
	client := l.client
	l.sampling, l.client = done, nil
	go func() {
		defer close(done)
		l.record(takeSample(compiler, c, client))
	}()
	return done
}

// takeSample also returns the client, if the next sample can reuse it. After an error it is
// replaced, so that moved leaders and rotated secrets are picked up.
func takeSample(compiler Compiler, c state.Connector, client *lagClient) (sample lagSample, kept *lagClient) {
	sample.version = c.Version
	if client == nil || client.version != c.Version {
		client.close()
		client, sample.err = newLagClient(compiler, c)
		if sample.err != nil {
			return sample, nil
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), sampleTimeout)
	defer cancel()
	sample.topology = client.topology
	sample.backlog, sample.err = client.source.Backlog(ctx)
	if sample.err != nil {
		sample.err = errors.New(client.redact(sample.err.Error()))
		client.close()
		return sample, nil
	}
	return sample, client
}

func (l *lagSampler) record(sample lagSample, client *lagClient) {
	l.mu.Lock()
	defer l.mu.Unlock()
	sample.at = time.Now()
	if sample.err == nil {
		l.history.Add(sample.at, sample.backlog.Partitions)
	}
	if !standsStill(l.last.backlog.Partitions, sample.backlog.Partitions) {
		l.moved = sample.at
	}
	l.last, l.sampling = sample, nil
	if l.closed {
		client.close()
	} else {
		l.client = client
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

// latest returns the last sample, with an error if that is too old to go by.
func (l *lagSampler) latest() lagSample {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.last.at) > sampleMaxAge {
		return lagSample{topology: l.last.topology, err: errNoSample}
	}
	return l.last
}

// trend is nil until there are two samples with some time between them.
func (l *lagSampler) trend(commitInterval time.Duration) *overview.Trend {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last.err != nil || time.Since(l.last.at) > sampleMaxAge {
		return nil
	}
	then, earlier := l.history.Oldest()
	elapsed := l.last.at.Sub(then)
	if elapsed < sampleReuse {
		return nil
	}
	ends := map[source.Span]int64{}
	for _, span := range earlier {
		ends[source.Span{Topic: span.Topic, Partition: span.Partition}] = span.End
	}
	var gained int64
	for _, span := range l.last.backlog.Partitions {
		if end, known := ends[source.Span{Topic: span.Topic, Partition: span.Partition}]; known {
			gained += max(0, span.End-end)
		}
	}
	return &overview.Trend{Incoming: float64(gained) / elapsed.Seconds(), Stuck: l.last.at.Sub(l.moved) > stuckAfter+commitInterval}
}

// expectNoProgress keeps a pause or an outage from counting as time stuck.
func (l *lagSampler) expectNoProgress() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.moved = time.Now()
}

// closeIfIdle closes the connections if no sample has been asked for recently.
func (l *lagSampler) closeIfIdle() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.last.at) > sampleMaxAge {
		l.client.close()
		l.client = nil
	}
}

func (l *lagSampler) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.client.close()
	l.client, l.closed = nil, true
}
