package reconcile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"vecsink/internal/jobs"
	"vecsink/internal/jobs/dlq"
	"vecsink/internal/jobs/spill"
	"vecsink/internal/source"
	"vecsink/record"
)

// deadLetterPairs finds the record that each dead letter is a copy of. It is a sort-merge join on
// the content, as a dead letter without context headers does not say where it came from.
type deadLetterPairs struct {
	sorter *spill.Sorter
	// contents holds the content hash of each dead letter, so that other records need not be sorted.
	contents BloomFilter
}

// The two sides of the join.
const (
	sideDeadLetter = iota
	sideRecord
)

// add sorts by content, then by position. So a dead letter without a position comes before all
// the records that it may be a copy of, and one with a position just before its own.
func (p *deadLetterPairs) add(content int64, side byte, document []byte, e *entry) error {
	key := append(appendOrdered(nil, content, e.Partition-unknownPartition, e.Offset), side)
	return p.sorter.Add(key, e.appendTo(appendText(nil, document)))
}

// What [Index.ReadDeadLetters] does with a dead letter whose record has expired from its topic.
type Expired bool

const (
	// IgnoreExpired passes over it.
	IgnoreExpired Expired = false
	// IncludeExpired takes the dead letter for the record.
	IncludeExpired Expired = true
)

// ReadDeadLetters adds the connector's dead letters, and returns how many there are.
func (x *Index) ReadDeadLetters(ctx context.Context, expired Expired) (count int64, err error) {
	session, report := x.job.Session, x.job.Report
	if session.DeadLetters == nil {
		return 0, nil
	}
	var others int64
	addPage := func(page []record.Message) error {
		report.Advance(int64(len(page)))
		for i := range page {
			d := dlq.DeadLetter{Message: &page[i]}
			if d.NamesAnother(session.Name) {
				others++
				continue
			}
			count++
			if err := x.addDeadLetter(ctx, d, expired); err != nil {
				return err
			}
		}
		return nil
	}
	ranges, err := jobs.Ranges(ctx, session.DeadLetters)
	report.Begin("Reading the dead letters", 0)
	for i := 0; i < len(ranges) && err == nil; i++ {
		_, err = jobs.Read(ctx, session.DeadLetters, ranges[i], addPage)
	}
	if err != nil {
		return 0, fmt.Errorf("reading the dead letter topic: %w", err)
	}
	if others > 0 {
		report.Notef("dead letters of other connectors were passed over: %d", others)
	}
	return count, nil
}

func (x *Index) addDeadLetter(ctx context.Context, d dlq.DeadLetter, expired Expired) error {
	v := version{Partition: unknownPartition, Flags: flagDeadLetter, DeadLetterPartition: int64(d.Partition), DeadLetterOffset: d.Offset}
	m, hasPosition := d.Original()
	if hasPosition {
		number, subscribed := x.job.Snapshot.numbers[source.Partition{Topic: m.Topic, Index: m.Partition}]
		if !subscribed {
			detail := fmt.Sprintf("it comes from %s, which the connector does not read", jobs.Origin(m.Topic, m.Partition, m.Offset))
			return x.job.ruleOut(jobs.Unplaced, Address{}, &v, detail)
		}
		v.Partition, v.Offset = number, m.Offset
		if m.Offset < x.job.Snapshot.partitions[number].From {
			if expired == IgnoreExpired {
				return nil
			}
			return x.addExpired(ctx, m, &v)
		}
	}
	content := contentHash(&m)
	x.pairs.contents.Add(content)
	return x.pairs.add(content, sideDeadLetter, nil, &entry{version: v})
}

// addExpired adds a record that was restored from its dead letter.
func (x *Index) addExpired(ctx context.Context, m record.Message, deadLetter *version) error {
	byMessage, err := process(ctx, x.job.Session, []record.Message{m})
	if err != nil {
		return err
	}
	for _, result := range byMessage[0] {
		at, e, err := entryOf(ctx, x.job.Session, roleCommitted, deadLetter.Partition, result)
		if err != nil {
			return err
		}
		e.setDeadLetter(deadLetter)
		e.Flags |= flagExpired
		if err := x.route(x.encode(at), &e); err != nil {
			return err
		}
	}
	return nil
}

func (v *version) setDeadLetter(deadLetter *version) {
	v.Flags |= flagDeadLetter
	v.DeadLetterPartition, v.DeadLetterOffset = deadLetter.DeadLetterPartition, deadLetter.DeadLetterOffset
}

// A pendingDeadLetter is one whose records the join has not passed yet.
type pendingDeadLetter struct {
	version
	prefix []byte // what the sort keys of its records begin with; nil if there is no such dead letter
	paired bool
}

// pairDeadLetters routes the records that may have a dead letter. Copies of one dead letter count once.
func (x *Index) pairDeadLetters(ctx context.Context) error {
	var withoutPosition, withPosition pendingDeadLetter
	passTo := func(key []byte) error {
		return errors.Join(x.finishPending(&withoutPosition, key), x.finishPending(&withPosition, key))
	}
	err := x.pairs.sorter.Drain(func(key, value []byte) error {
		if err := errors.Join(ctx.Err(), passTo(key)); err != nil {
			return err
		}
		document, rest := cutText(value)
		e := readEntry(rest)
		content, position, side := key[:8], key[:len(key)-1], key[len(key)-1]
		switch {
		case side == sideRecord:
			for _, pending := range []*pendingDeadLetter{&withoutPosition, &withPosition} {
				if pending.prefix != nil {
					pending.paired = true
					e.setDeadLetter(&pending.version)
				}
			}
			return x.route(document, &e)
		case e.Partition == unknownPartition:
			withoutPosition = pendingDeadLetter{version: e.version, prefix: slices.Clone(content)}
		default:
			withPosition = pendingDeadLetter{version: e.version, prefix: slices.Clone(position)}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return passTo(nil)
}

// finishPending clears a pending dead letter if the join has moved past it, and rules it out if no record was found.
func (x *Index) finishPending(pending *pendingDeadLetter, key []byte) error {
	if pending.prefix == nil || bytes.HasPrefix(key, pending.prefix) {
		return nil
	}
	d := *pending
	*pending = pendingDeadLetter{}
	switch {
	case d.paired:
		return nil
	case d.Partition == unknownPartition:
		return x.job.ruleOut(jobs.Unplaced, Address{}, &d.version, "it has no context headers, and the connector's topics hold no such record")
	case d.Offset < x.job.Snapshot.partitions[d.Partition].To:
		return x.job.ruleOut(jobs.Superseded, Address{}, &d.version, "the topic no longer holds it at that offset, as after compaction")
	default:
		return x.job.ruleOut(jobs.Unplaced, Address{}, &d.version, "its offset is past the end of the topic, which may have been created again")
	}
}
