package wholerow

import (
	"context"
	"slices"

	"vecsink/internal/pipeline/debezium"
	"vecsink/internal/source"
	"vecsink/record"
)

// A Reader makes records whole as a task did when they came. It takes them
// in any order and writes nothing. It is for one goroutine.
type Reader struct {
	filler
	state        *State
	stateChecked bool

	readsWholeTopics bool
	truncates        map[string]truncateStatuses // by topic, once that has been searched
	topicIDs         map[string]string
}

// NewReader returns a reader of the log's records. log may be nil.
func NewReader(config *Config, state *State, log Log) *Reader {
	r := &Reader{state: state, truncates: map[string]truncateStatuses{}, topicIDs: map[string]string{}}
	r.filler = filler{Config: config, view: r, log: log, indexes: map[string]*topicIndex{}}
	return r
}

// ReadWholeTopics says that the reader will be given all records of its topics. It then searches
// each topic for truncates before the first change event, and retracts the rows that they have removed.
func (r *Reader) ReadWholeTopics() { r.readsWholeTopics = true }

// UseSamples says that the reader will be given these messages, which are in no topic. They count as coming
// after all that the connector has read. They must be in partition 0, and have their indexes as offsets.
func (r *Reader) UseSamples(messages []record.Message) {
	r.log, r.readsSamples, r.readsWholeTopics = sampleLog(messages), true, false
}

// Close removes the reader's temporary files.
func (r *Reader) Close() { r.closeIndexes(0) }

// Complete is like [Tracker.Complete].
func (r *Reader) Complete(ctx context.Context, rec *record.Record) (outcome Outcome, bytes int, err error) {
	var c change
	r.parse(rec, &c)
	defer r.markAmbiguous(&c)
	if c.isEvent() && r.Truncates != IgnoreTruncates {
		truncates, err := r.truncatesOf(ctx, rec.Origin.Topic)
		if err != nil {
			return Whole, 0, transient(err)
		}
		if c.event.Op == debezium.Truncate {
			return Truncate, 0, nil
		}
		rec.Retracted, err = truncates.removes(&c, r.topicIDs[rec.Origin.Topic])
		if rec.Retracted || err != nil {
			return Whole, 0, err
		}
	}
	c.tracked = !r.readsSamples // newFill gives up on a likely null if the partition turns out not to be
	needsEarlierRow := r.Placeholder != nil && r.needsEarlierRow(&c)
	if !needsEarlierRow && !r.hasNull(&c, likelyNull) {
		return Whole, 0, nil
	}
	f, err := r.newFill(ctx, new(c), needsEarlierRow)
	if f == nil || err != nil {
		return Whole, 0, transient(err)
	}
	if err := f.run(ctx); err != nil {
		return Whole, 0, err
	}
	f.updateRecord()
	return f.outcome, f.addedBytes, f.badRecord
}

// Unreadable is like [Tracker.Unreadable]. A reader need not be told, as it finds such records in the topic.
func (r *Reader) Unreadable(context.Context, *record.Record) error { return nil }

// newFill returns nil for a change whose only gaps are likely nulls, in a partition that has had no large rows.
func (r *Reader) newFill(ctx context.Context, c *change, needsEarlierRow bool) (*fill, error) {
	if !r.stateChecked {
		if err := r.sync(ctx); err != nil {
			return nil, err
		}
	}
	m := c.message()
	cp, tracked, err := r.checkpoint(ctx, partitionOf(m))
	if err != nil || !tracked && !needsEarlierRow && !r.readsSamples {
		return nil, err
	}
	r.identify(c)
	f := &fill{filler: &r.filler, change: c, rowKey: rowKey(m.Topic, c.key), cp: cp}
	if tracked && !r.readsSamples {
		f.saved, err = getRow(ctx, r, f.rowKey)
	}
	return f, err
}

// get implements [stateView].
func (r *Reader) get(ctx context.Context, key string) ([]byte, error) { return r.state.get(ctx, key) }

// sync implements [stateView].
func (r *Reader) sync(ctx context.Context) error {
	_, err := r.state.sync(ctx, false)
	r.stateChecked = err == nil
	return err
}

// checkpoint implements [stateView]. It ignores the checkpoint of an earlier topic of the same name.
func (r *Reader) checkpoint(ctx context.Context, at topicPartition) (cp checkpoint, found bool, err error) {
	cp.SinkHasEarlierRows = true
	found, err = getJSON(ctx, r, checkpointKey(at), &cp)
	if !found || err != nil || r.readsSamples || r.log == nil {
		return cp, found, err
	}
	if _, known := r.topicIDs[at.topic]; !known {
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

// indexStart implements [stateView].
func (r *Reader) indexStart(ctx context.Context, at topicPartition) (int64, error) {
	if r.readsWholeTopics || r.readsSamples {
		return 0, nil
	}
	cp, _, err := r.checkpoint(ctx, at)
	return cp.Covered, err
}

// truncatesOf searches both the state, where a truncate outlives its record, and
// the topic, which may have one that no task has published.
func (r *Reader) truncatesOf(ctx context.Context, topic string) (truncateStatuses, error) {
	truncates, searched := r.truncates[topic]
	if searched || !r.readsWholeTopics || r.log == nil {
		return truncates, nil
	}
	if err := r.sync(ctx); err != nil {
		return nil, err
	}
	truncates, err := readTruncates(ctx, r.state)
	if err != nil {
		return nil, err
	}
	id, partitions, err := r.log.Describe(ctx, topic)
	if err != nil {
		return nil, err
	}
	r.topicIDs[topic] = id
	for i := range partitions {
		if err := r.findTruncates(ctx, topicPartition{topic, i}, truncates); err != nil {
			return nil, err
		}
	}
	r.truncates[topic] = truncates
	return truncates, nil
}

// findTruncates adds a partition's truncate events to found.
func (r *Reader) findTruncates(ctx context.Context, at topicPartition, found truncateStatuses) error {
	for next := int64(0); ; {
		page, err := r.log.Fetch(ctx, at.topic, at.index, next)
		if err != nil {
			return err
		}
		for i := range page.Messages {
			if page.Messages[i].Key != nil { // a truncate has none, so this saves converting nearly all records
				continue
			}
			c, err := r.readChange(ctx, &page.Messages[i])
			if err != nil {
				return err
			}
			if c.event.Op == debezium.Truncate {
				found.add(&truncate{tableID: tableOf(c, r.topicIDs[at.topic]), eventOrder: orderOf(c)})
			}
		}
		if page.Next >= page.End {
			return nil
		}
		next = page.Next
	}
}

// A sampleLog is a [Log] of messages in memory, with one partition for each topic.
type sampleLog []record.Message

func (sampleLog) Describe(context.Context, string) (string, int32, error) { return "", 1, nil }
func (sampleLog) Start(context.Context, string, int32) (int64, error)     { return 0, nil }

func (l sampleLog) Fetch(_ context.Context, topic string, _ int32, from int64) (source.Page, error) {
	end := int64(len(l))
	messages := slices.DeleteFunc(slices.Clone(l[from:]), func(m record.Message) bool { return m.Topic != topic })
	return source.Page{Messages: messages, Intact: end, Next: end, End: end}, nil
}
