package wholerow

import (
	"context"
	"slices"

	"vecsink/internal/pipeline/debezium"
	"vecsink/internal/source"
	"vecsink/record"
)

// A Reader makes records whole as a task would, in any order, and writes nothing. It is for one goroutine.
type Reader struct {
	finder
	state  *State
	looked bool

	// thorough is for a caller that reads whole topics.
	thorough  bool
	truncates map[string][]*truncate // by topic
	topicIDs  map[string]string
}

// NewReader returns a reader of records from the log, which may be nil. It takes each record as it was when it came.
func NewReader(config *Config, state *State, log Log) *Reader {
	r := &Reader{state: state, truncates: map[string][]*truncate{}, topicIDs: map[string]string{}}
	r.finder = finder{Config: config, log: log, get: state.get, sync: r.refresh, checkpoint: r.checkpointOf, recentFrom: r.recentFrom}
	return r
}

// BeThorough makes it search a topic for truncates before its first change event, and retract the rows that they have removed.
func (r *Reader) BeThorough() { r.thorough = true }

// Suppose makes it a reader of these messages, as if they came after all that the connector has read.
// They must be in partition 0, and have their indexes as offsets.
func (r *Reader) Suppose(messages []record.Message) {
	r.log, r.hypothetical, r.thorough = sampleLog(messages), true, false
}

// Close removes the reader's temporary files.
func (r *Reader) Close() { r.close() }

func (r *Reader) refresh(ctx context.Context) error {
	_, err := r.state.refresh(ctx, false)
	r.looked = err == nil
	return err
}

func (r *Reader) checkpointOf(ctx context.Context, at place) (cp checkpoint, found bool, err error) {
	cp.StoreCurrent = true
	found, err = getJSON(ctx, r.get, checkpointKey(at), &cp)
	if !found || err != nil || r.hypothetical || r.log == nil {
		return cp, found, err
	}
	if _, described := r.topicIDs[at.topic]; !described {
		id, _, err := r.log.Describe(ctx, at.topic)
		if err != nil {
			return cp, false, err
		}
		r.topicIDs[at.topic] = id
	}
	if cp.TopicID != r.topicIDs[at.topic] {
		return checkpoint{}, false, nil
	}
	return cp, true, nil
}

func (r *Reader) recentFrom(ctx context.Context, at place) (int64, error) {
	if r.thorough || r.hypothetical {
		return 0, nil
	}
	cp, _, err := r.checkpointOf(ctx, at)
	return cp.Covered, err
}

// Complete is [Tracker.Complete].
func (r *Reader) Complete(ctx context.Context, rec *record.Record) (outcome Outcome, bytes int, err error) {
	var c change
	r.read(rec, &c)
	if c.isEvent() && r.Truncates != IgnoreTruncates {
		truncates, err := r.truncatesOf(ctx, rec.Origin.Topic)
		if err != nil {
			return Whole, 0, transient(err)
		}
		if c.event.Op == debezium.Truncate {
			return Truncate, 0, nil
		}
		rec.Retracted, err = isTruncated(truncates, &c)
		if rec.Retracted || err != nil {
			return Whole, 0, err
		}
	}
	needed := r.Placeholder != nil && r.needsEarlierRow(&c)
	if !needed && !r.hasNull(&c, possibleNull) {
		return Whole, 0, nil
	}
	f, err := r.fillingOf(ctx, new(c), needed)
	if f != nil && err == nil {
		err = f.complete(ctx, true)
	}
	if f == nil || err != nil {
		return Whole, 0, transient(err)
	}
	f.apply()
	return f.outcome, f.filledBytes, f.refusal
}

// fillingOf returns nil for a change that only has nulls, in a partition that has had no large rows.
func (r *Reader) fillingOf(ctx context.Context, c *change, needed bool) (*filling, error) {
	if !r.looked {
		if err := r.refresh(ctx); err != nil {
			return nil, err
		}
	}
	r.identify(c)
	m := c.message()
	f := &filling{finder: &r.finder, change: c, rowKey: rowKey(m.Topic, c.key)}
	cp, followed, err := r.checkpointOf(ctx, placeOf(m))
	if err != nil || !followed && !needed && !r.hypothetical {
		return nil, err
	}
	f.cp = cp
	if followed && !r.hypothetical {
		f.kept, err = getRow(ctx, r.get, f.rowKey)
	}
	return f, err
}

// Unreadable is [Tracker.Unreadable]. A reader finds such records in the topic.
func (r *Reader) Unreadable(context.Context, *record.Record) error { return nil }

// truncatesOf also finds those that no task has put in the state, as one from before truncates were applied.
func (r *Reader) truncatesOf(ctx context.Context, topic string) ([]*truncate, error) {
	truncates, searched := r.truncates[topic]
	if searched || !r.thorough || r.log == nil {
		return truncates, nil
	}
	if err := r.refresh(ctx); err != nil {
		return nil, err
	}
	if store := r.state.store.Load(); store != nil {
		var err error
		truncates, err = storedTruncates(ctx, store)
		if err != nil {
			return nil, err
		}
	}
	_, count, err := r.log.Describe(ctx, topic)
	for i := int32(0); i < count && err == nil; i++ {
		truncates, err = r.appendTruncates(ctx, truncates, place{topic, i})
	}
	if err == nil {
		r.truncates[topic] = truncates
	}
	return truncates, err
}

func (r *Reader) appendTruncates(ctx context.Context, truncates []*truncate, at place) ([]*truncate, error) {
	next, err := r.log.Start(ctx, at.topic, at.index)
	for end := next + 1; next < end && err == nil; {
		var page source.Page
		page, err = r.log.Fetch(ctx, at.topic, at.index, next)
		for i := range page.Messages {
			if page.Messages[i].Key != nil {
				continue
			}
			rec, err := r.Convert(ctx, &page.Messages[i])
			if err != nil && !isBad(err) {
				return nil, err
			}
			if c := r.changeOf(&rec, err != nil); c.event.Op == debezium.Truncate {
				truncates = append(truncates, truncateOf(c))
			}
		}
		next, end = page.Next, page.End
	}
	return truncates, err
}

// A sampleLog has one partition for each topic.
type sampleLog []record.Message

func (sampleLog) Describe(context.Context, string) (string, int32, error) { return "", 1, nil }
func (sampleLog) Start(context.Context, string, int32) (int64, error)     { return 0, nil }

func (l sampleLog) Fetch(_ context.Context, topic string, _ int32, from int64) (source.Page, error) {
	end := int64(len(l))
	messages := slices.DeleteFunc(slices.Clone(l[from:]), func(m record.Message) bool { return m.Topic != topic })
	return source.Page{Messages: messages, Intact: end, Next: end, End: end}, nil
}
