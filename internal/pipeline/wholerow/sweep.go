package wholerow

import (
	"context"
	"maps"
	"slices"

	"vecsink/internal/pipeline/rowcodec"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/wake"
	"vecsink/record"
)

// sweptPartition is the partition of the messages that a sweep gives again. Their offsets count them.
// They are no part of the log, so they move no offset of it.
const sweptPartition = -1

// A sweep deletes the rows that a task had read from one partition before it heard of their table's truncate.
// It reads the partition again for each row's last record, and has the task retract that.
type sweep struct {
	*truncate
	of *partition
	// next is the offset to read, and end the first that the task had not had. clear is that of the
	// table's first record that the truncate does not remove, or the partition's end; it is -1 until known.
	next, end, clear int64
	// rows has each row's last message. It is nil until there is one.
	rows  *rowstore.Scratch
	given string // the key in rows to go on from

	// The sweep is over when sweptPartition is done up to givenTo and, if this assignment had read any of its records, the partition up to end.
	givenTo    int64
	hadRecords bool
}

// A sweeper has the sweeps of one assignment.
type sweeper struct {
	// For the converting goroutine alone.
	planned map[string]bool // by sweptKey
	queue   []*sweep
	count   int64 // of the messages that all have given

	// unfinished have given all their messages. Tracker.mu guards it.
	unfinished []*sweep
}

func (s *sweeper) close() {
	for _, open := range s.queue {
		open.close()
	}
}

func (s *sweep) close() {
	if s.rows != nil {
		s.rows.Close()
		s.rows = nil
	}
}

// Sweep returns messages of rows that a truncate has removed, which the task must take as if it had polled them.
// The task calls it before each poll and after a truncate event, until it returns none.
func (t *Tracker) Sweep(ctx context.Context) ([]record.Message, error) {
	if err := t.planSweeps(ctx); err != nil {
		return nil, transient(err)
	}
	for len(t.sweeps.queue) > 0 {
		s := t.sweeps.queue[0]
		if err := t.findRows(ctx, s); err != nil {
			return nil, transient(err)
		}
		messages, err := t.nextRows(s)
		if messages != nil || err != nil {
			return messages, transient(err)
		}
		s.close()
		t.sweeps.queue = t.sweeps.queue[1:]
		t.mu.Lock()
		t.sweeps.unfinished = append(t.sweeps.unfinished, s)
		t.mu.Unlock()
		wake.Signal(t.due)
	}
	return nil, nil
}

func (t *Tracker) planSweeps(ctx context.Context) error {
	t.mu.Lock()
	if !t.interrupted {
		t.mu.Unlock()
		return nil
	}
	truncates, partitions := t.knownTruncates(), slices.Collect(maps.Values(t.partitions))
	t.mu.Unlock()
	for _, tr := range truncates {
		for _, p := range partitions {
			if p.topic == tr.Topic && p.index != sweptPartition && !t.sweeps.planned[tr.sweptKey(p.index)] {
				if err := t.planSweep(ctx, tr, p); err != nil {
					return err
				}
			}
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.interrupted = len(t.knownTruncates()) > len(truncates)
	return nil
}

func (t *Tracker) planSweep(ctx context.Context, tr *truncate, p *partition) error {
	key := tr.sweptKey(p.index)
	isSwept, err := getJSON(ctx, t.state.get, key, new(swept))
	if err != nil {
		return err
	}
	if !isSwept {
		// Later records are retracted as they come. An earlier owner may have stored some of them, which that deletes too.
		s := &sweep{truncate: tr, of: p, clear: -1, end: max(p.seen, p.start, 0), hadRecords: p.seen >= 0}
		s.next, err = t.clearedBelow(ctx, tr, p.index)
		if err != nil {
			return err
		}
		t.sweeps.queue = append(t.sweeps.queue, s)
	}
	if t.sweeps.planned == nil {
		t.sweeps.planned = map[string]bool{}
	}
	t.sweeps.planned[key] = true
	return nil
}

// findRows reads what is left up to the sweep's end, and on until clear is known.
func (t *Tracker) findRows(ctx context.Context, s *sweep) error {
	for s.next < s.end || s.clear < 0 {
		page, err := t.log.Fetch(ctx, s.Topic, s.of.index, s.next)
		if err != nil {
			return err
		}
		var entries []rowstore.Entry
		for i := range page.Messages {
			entries, err = t.appendRow(ctx, entries, s, &page.Messages[i])
			if err != nil {
				return err
			}
		}
		if s.rows == nil && entries != nil {
			s.rows, err = rowstore.NewScratch()
			if err != nil {
				return err
			}
		}
		if entries != nil {
			if err := s.rows.Write(entries...); err != nil {
				return err
			}
		}
		s.next = page.Next
		if s.next >= page.End {
			s.end = min(s.end, s.next) // which is less only if the topic was made anew
			if s.clear < 0 {
				s.clear = s.next
			}
		}
	}
	return nil
}

// appendRow notes a message that is its row's last so far, or that the row needs no deleting.
func (t *Tracker) appendRow(ctx context.Context, entries []rowstore.Entry, s *sweep, m *record.Message) ([]rowstore.Entry, error) {
	r, err := t.Convert(ctx, m)
	if isBad(err) {
		return entries, nil
	} else if err != nil {
		return nil, err
	}
	c := t.changeOf(&r, false)
	if c.fields == nil || c.owner.table != s.Table { // a deleted row is deleted again, in case its delete named no object
		return entries, nil
	}
	removed, err := s.removes(c, c.event.Position())
	if err != nil {
		return nil, err
	}
	if !removed && s.clear < 0 {
		s.clear = m.Offset
	}
	if m.Offset >= s.end {
		return entries, nil
	}
	// A key that comes back under another tenant is another object.
	tenant, id := t.Identity(m.Headers, record.Struct(c.fields), false)
	entry := rowstore.Entry{Key: "k" + short(c.key) + short(tenant) + short(id)}
	if c.key == "" {
		entry.Key += ordered(m.Offset)
	}
	kept, err := getRow(ctx, t.read, rowKey(m.Topic, c.key))
	if err != nil {
		return nil, err
	}
	cameBackElsewhere := kept != nil && kept.partition != m.Partition && kept.belongsTo(c.owner) && kept.time > s.Time
	if removed && !cameBackElsewhere {
		var coder rowcodec.Coder
		codeMessage(&coder, m)
		entry.Value = coder.Written()
	}
	return append(entries, entry), nil
}

func codeMessage(c *rowcodec.Coder, m *record.Message) {
	c.Time(&m.Timestamp)
	c.Bytes(&m.Key)
	c.Bytes(&m.Value)
	rowcodec.CodeList(c, &m.Headers, func(c *rowcodec.Coder, h *record.Header) {
		c.String(&h.Key)
		c.Value(&h.Value)
	})
}

// nextRows returns the sweep's next messages, or nil if it has given all.
func (t *Tracker) nextRows(s *sweep) (messages []record.Message, err error) {
	if s.rows == nil {
		return nil, nil
	}
	const pollBytes = 1 << 20
	bytes, given := 0, s.given
	err = s.rows.Scan("k", max(given, "k"), func(e rowstore.Entry) bool {
		m := record.Message{Topic: s.Topic, Partition: sweptPartition, Offset: t.sweeps.count + int64(len(messages))}
		codeMessage(rowcodec.NewReader(e.Value), &m)
		messages, given = append(messages, m), e.Key+"\x00"
		bytes += m.Size()
		return bytes < pollBytes
	})
	if messages == nil || err != nil {
		return nil, err
	}
	t.sweeps.count += int64(len(messages))
	s.given, s.givenTo = given, t.sweeps.count
	return messages, nil
}

// acknowledgeSweeps tells the other tasks of each sweep whose deletes are all done, and acts on what they have told.
func (t *Tracker) acknowledgeSweeps(ctx context.Context) error {
	for {
		s := t.finishedSweep()
		if s == nil {
			return t.releaseHolds(ctx)
		}
		if err := t.flush(ctx); err != nil {
			return err
		}
		if err := t.forgetRows(ctx, s.of.place, func(r *row) bool { return r.offset < s.clear && r.owner.table == s.Table }); err != nil {
			return err
		}
		if err := t.writeNow(ctx, jsonEntry(s.sweptKey(s.of.index), swept{s.clear})); err != nil {
			return err
		}
		t.mu.Lock()
		t.sweeps.unfinished = t.sweeps.unfinished[1:]
		t.mu.Unlock()
	}
}

// finishedSweep returns the oldest that is not acknowledged, if its deletes and the records before them are done.
func (t *Tracker) finishedSweep() *sweep {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.sweeps.unfinished) == 0 {
		return nil
	}
	s := t.sweeps.unfinished[0]
	deletes := t.partitions[place{s.Topic, sweptPartition}]
	if s.givenTo > 0 && (deletes == nil || deletes.committable < s.givenTo) || s.hadRecords && s.of.done < s.end {
		return nil
	}
	return s
}
