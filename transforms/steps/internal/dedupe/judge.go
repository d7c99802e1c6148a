package dedupe

import (
	"context"
	"errors"
	"sync"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/kafka/topiclog"
	"vecsink/record"
)

// MaxBatch keeps a claim well within the size of a Kafka record.
const MaxBatch = 2000

// Options say where the state is and how to judge.
type Options struct {
	Kafka      kafkaclient.Options
	Topic      string
	Similarity float64
	// Limit is the number of documents that are remembered.
	Limit int
	// DryRun reads the topic once, if it exists, and keeps later verdicts in memory.
	DryRun bool
}

// A log is the state topic. Both calls return once the judge has applied all that it holds.
type log interface {
	Sync(context.Context) error
	Write(context.Context, []record.Message) error
	Close()
}

// A Judge gives verdicts. Several tasks may ask it at once, and other workers their own judges.
type Judge struct {
	log   log
	limit int

	mu    sync.RWMutex
	state *state
	fault error // of the first record that could not be read
}

// Open returns once the whole state has been read.
func Open(ctx context.Context, o Options) (*Judge, error) {
	j := &Judge{state: newState(o.Similarity), limit: o.Limit}
	topic := &topiclog.Log{
		Kafka: o.Kafka, Topic: kafkaclient.Topic{Name: o.Topic, Partitions: 1, Compacted: true},
		SinglePartition: true, MustExist: o.DryRun, Apply: j.apply,
	}
	err := topic.Open(ctx)
	if err != nil && !errors.Is(err, topiclog.ErrMissing) {
		return nil, err
	}
	j.log = topic
	if o.DryRun {
		if err == nil {
			topic.Close()
		}
		// Raise the limit, so that documents which the dry run adds do not evict the stored verdicts that it must repeat.
		j.log, j.limit = &privateLog{apply: j.apply, next: 1 << 62}, o.Limit+len(j.state.documents)
	}
	if _, err := j.draft(nil); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

func (j *Judge) apply(m record.Message) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.fault == nil {
		j.fault = connector.Fatal.Mark(j.state.apply(m))
	}
}

// An Outcome is what became of a batch.
type Outcome struct {
	Dropped []bool
	// Forgotten is the number of documents that made room for it.
	Forgotten int
}

// Decide judges up to MaxBatch versions in order. After an error it may get them again.
//
// A text is first claimed in the topic. Once the claim has been read back, so have all
// earlier ones, and the verdicts are safe. They are then stored, so that a replay repeats them.
func (j *Judge) Decide(ctx context.Context, batch []Version) (Outcome, error) {
	if err := j.log.Sync(ctx); err != nil {
		return Outcome{}, err
	}
	const maxRounds = 20 // two are usual, and more are needed only where texts are freed meanwhile
	for range maxRounds {
		next, err := j.draft(batch)
		if err == nil && len(next.records) > 0 {
			err = j.log.Write(ctx, next.records)
		}
		if err != nil || next.final {
			return next.Outcome, err
		}
	}
	return Outcome{}, errors.New("what is written there does not come back; if the topic was deleted, restart the connector")
}

// A stateWrite is the next write for a batch: its claims or, if final, its verdicts.
type stateWrite struct {
	Outcome
	records []record.Message
	final   bool
}

func (j *Judge) draft(batch []Version) (stateWrite, error) {
	j.mu.RLock()
	defer j.mu.RUnlock()
	if j.fault != nil {
		return stateWrite{}, j.fault
	}
	d := j.state.draft(batch)
	if claims := d.missingClaims(); claims != nil {
		return stateWrite{records: claims}, nil
	}
	records := d.records(j.limit)
	return stateWrite{d.Outcome, records, true}, nil
}

// Close stops following the topic.
func (j *Judge) Close() { j.log.Close() }

// A privateLog has one writer, who is its only reader.
type privateLog struct {
	apply func(record.Message)
	next  int64
}

func (l *privateLog) Write(_ context.Context, records []record.Message) error {
	for _, m := range records {
		m.Offset = l.next
		l.next++
		l.apply(m)
	}
	return nil
}

func (*privateLog) Sync(context.Context) error { return nil }

func (*privateLog) Close() {}
