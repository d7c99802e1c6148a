package jobstest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"vecsink/internal/source"
	"vecsink/record"
)

// A Log is topics in memory, with a connector's committed offsets. It implements the calls of
// [source.Client] that jobs make.
type Log struct {
	source.Client

	// FailFetches is the number of the next fetches that fail with a transient error.
	FailFetches int

	partitions map[source.Partition]*partition
	clock      time.Time
}

type partition struct {
	messages            []record.Message
	from, to, committed int64
}

// NewLog returns a log without topics.
func NewLog() *Log {
	return &Log{partitions: map[source.Partition]*partition{}, clock: time.UnixMilli(1_700_000_000_000)}
}

// Append adds a message to the partition that it names, and returns it with its offset. Unless
// it has a timestamp, it gets one that is later than all before.
func (l *Log) Append(m record.Message) record.Message {
	name := source.Partition{Topic: m.Topic, Index: m.Partition}
	if l.partitions[name] == nil {
		l.partitions[name] = &partition{}
	}
	p := l.partitions[name]
	l.clock = l.clock.Add(time.Second)
	m.Offset, m.Timestamp = p.to, cmp.Or(m.Timestamp, l.clock)
	p.messages = append(p.messages, m)
	p.to++
	return m
}

// Commit sets the committed offset of the message's partition to just after the message.
func (l *Log) Commit(m record.Message) { l.of(m).committed = m.Offset + 1 }

// Expire removes the message and all before it in its partition, as retention does.
func (l *Log) Expire(m record.Message) {
	p := l.of(m)
	p.from = m.Offset + 1
	p.messages = slices.DeleteFunc(p.messages, func(held record.Message) bool { return held.Offset <= m.Offset })
}

// Compact removes the message alone, as compaction does.
func (l *Log) Compact(m record.Message) {
	p := l.of(m)
	p.messages = slices.DeleteFunc(p.messages, func(held record.Message) bool { return held.Offset == m.Offset })
}

func (l *Log) of(m record.Message) *partition {
	return l.partitions[source.Partition{Topic: m.Topic, Index: m.Partition}]
}

func (l *Log) Partitions(context.Context) ([]source.Partition, error) {
	return slices.SortedFunc(maps.Keys(l.partitions), func(a, b source.Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
	}), nil
}

func (l *Log) Range(_ context.Context, p source.Partition) (source.Range, error) {
	return source.Range{Partition: p, From: l.partitions[p].from, To: l.partitions[p].to}, nil
}

// Fetch returns only a few offsets at a time, so that small tests have several pages.
func (l *Log) Fetch(_ context.Context, name source.Partition, from int64) (source.Page, error) {
	const pageOffsets = 3
	if l.FailFetches > 0 {
		l.FailFetches--
		return source.Page{}, errors.New("the partition has no leader")
	}
	p := l.partitions[name]
	if from < p.from || from > p.to {
		return source.Page{}, source.ErrOutOfRange
	}
	page := source.Page{Next: min(from+pageOffsets, p.to), End: p.to}
	for _, m := range p.messages {
		if from <= m.Offset && m.Offset < page.Next {
			m.Key, m.Value = slices.Clone(m.Key), slices.Clone(m.Value)
			page.Messages = append(page.Messages, m)
		}
	}
	return page, nil
}

func (l *Log) Committed(context.Context) (offsets []source.Offset, _ error) {
	for name, p := range l.partitions {
		offsets = append(offsets, source.Offset{Topic: name.Topic, Partition: name.Index, Next: new(p.committed)})
	}
	return offsets, nil
}
