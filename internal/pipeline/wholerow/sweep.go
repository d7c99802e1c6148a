package wholerow

import (
	"context"

	"vecsink/internal/pipeline/rowcodec"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/wake"
	"vecsink/record"
)

// sweepPartition is the partition of the messages that a sweep makes up. Their offsets count them,
// and are never committed.
const sweepPartition = -1

// A sweep applies a truncate to the records that a task has already taken from one partition.
// It gives the task these messages, in this order:
//
//  1. A copy, in sweepPartition, of each removed row's last record. The task retracts it,
//     so it passes the same transforms as before, and deletes the object that it made.
//  2. The partition's records from the table's first later row on, as they are. This is the replay.
//  3. An empty message in sweepPartition. When that is done, so are all before it.
type sweep struct {
	partition *partition
	result    sweepResult
	stage     sweepStage
	// next is the offset to read, and end the first that the task has not taken.
	next, end int64
	// replayOnly is set for step 4 of a truncate (publish.go), which deletes nothing.
	replayOnly bool
	foundClear bool // whether result.Clear is known

	removed    *rowstore.TempDB // each removed row's last message; nil until there is one
	removedKey string           // the key in removed to go on from

	// The result holds once the partition is committable up to mustPass, and sweepPartition up to givenEnd.
	mustPass, givenEnd int64
}

type sweepStage uint8

const (
	finding sweepStage = iota
	deleting
	replaying
	given
)

// takeSwept is [Tracker.Complete] for a message in sweepPartition.
func takeSwept(r *record.Record) Outcome {
	if r.Origin.Value == nil {
		return Superseded
	}
	r.Retracted = true
	return Whole
}

// Sweep returns messages that apply a truncate. The task must take them all as if it had polled them, and call
// again until there are none. It does that before each poll, and after a record with the outcome [Truncate].
func (t *Tracker) Sweep(ctx context.Context) ([]record.Message, error) {
	for {
		if t.sweep == nil {
			if err := t.startSweep(ctx); t.sweep == nil || err != nil {
				return nil, transient(err)
			}
		}
		messages, err := t.continueSweep(ctx, t.sweep)
		if len(messages) > 0 || err != nil {
			return messages, transient(err)
		}
	}
}

// continueSweep does the next piece of work, which may give no messages.
func (t *Tracker) continueSweep(ctx context.Context, s *sweep) ([]record.Message, error) {
	switch s.stage {
	case finding:
		return nil, t.findRemovedRows(ctx, s)
	case deleting:
		return t.nextRemovedRows(s)
	case replaying:
		return t.nextReplayed(ctx, s)
	default:
		s.partition.sweeps[s.result.Truncate.Table] = s.result
		t.endSweep()
		t.mu.Lock()
		t.unconfirmed = append(t.unconfirmed, s)
		t.mu.Unlock()
		wake.Signal(t.flushIsDue)
		return nil, nil
	}
}

func (t *Tracker) endSweep() {
	if t.sweep != nil && t.sweep.removed != nil {
		t.sweep.removed.Close()
	}
	t.sweep = nil
}

// findRemovedRows reads one page. The stage ends once the reading has passed the sweep's end and found the table's first later row.
func (t *Tracker) findRemovedRows(ctx context.Context, s *sweep) error {
	page, err := t.log.Fetch(ctx, s.partition.topic, s.partition.index, s.next)
	if err != nil {
		return err
	}
	var entries []rowstore.Entry
	for i := range page.Messages {
		c, err := t.readChange(ctx, &page.Messages[i])
		if err != nil {
			return err
		}
		removed, err := s.note(c)
		if err != nil {
			return err
		}
		if !removed || c.message().Offset >= s.end {
			continue
		}
		cameBack, err := t.isKeptAsLater(ctx, s, c)
		if err != nil {
			return err
		}
		if !cameBack {
			entries = append(entries, t.removedRowEntry(c))
		}
	}
	if err := s.addRemoved(entries); err != nil {
		return err
	}
	s.next = page.Next
	atLogEnd := page.Next >= page.End
	if atLogEnd && !s.foundClear {
		s.result.Clear, s.foundClear = page.Next, true
	}
	if atLogEnd || s.foundClear && s.next >= s.end {
		if err := t.findExpiredRows(ctx, s); err != nil {
			return err
		}
		s.stage, s.next = deleting, s.result.Clear
	}
	return nil
}

// note moves the sweep's result on to a change, and reports whether the truncate has removed that change's row.
func (s *sweep) note(c *change) (removed bool, err error) {
	offset := c.message().Offset
	// Deletes are left aside. So a deleted row is deleted once more, in case its delete named no object.
	if c.fields != nil && c.identity.table == s.result.Truncate.Table {
		removed, err = s.result.Truncate.removes(c)
		if err != nil {
			return false, err
		}
		if !removed && !s.foundClear {
			s.result.Clear, s.foundClear = offset, true
		}
	}
	if !s.foundClear {
		s.result.LastRecord, s.mustPass = max(s.result.LastRecord, offset), offset+1
	}
	return removed, nil
}

// removedRowEntry has the change's message, under a key that a later record of the same object overwrites.
func (t *Tracker) removedRowEntry(c *change) rowstore.Entry {
	m := c.message()
	tenant, id := t.Identity(m.Headers, record.Struct(c.fields), false)
	key := keyPart(c.key) + keyPart(tenant) + keyPart(id)
	if c.key == "" {
		key += sortable(m.Offset)
	}
	var coder rowcodec.Coder
	codeMessage(&coder, m)
	return rowstore.Entry{Key: key, Value: coder.Written()}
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

func (s *sweep) addRemoved(entries []rowstore.Entry) (err error) {
	if len(entries) == 0 {
		return nil
	}
	if s.removed == nil {
		s.removed, err = rowstore.NewTempDB()
		if err != nil {
			return err
		}
	}
	return s.removed.Write(entries...)
}

// nextRemovedRows returns about a poll's worth of them. The stage ends when there are none left.
func (t *Tracker) nextRemovedRows(s *sweep) (messages []record.Message, err error) {
	const pollBytes = 1 << 20
	bytes, nextKey := 0, s.removedKey
	if s.removed != nil {
		err = s.removed.Scan("", nextKey, func(e rowstore.Entry) bool {
			m := record.Message{Topic: s.partition.topic, Partition: sweepPartition, Offset: t.sweptCount + int64(len(messages))}
			codeMessage(rowcodec.NewReader(e.Value), &m)
			messages, nextKey = append(messages, m), e.Key+"\x00"
			bytes += m.Size()
			return bytes < pollBytes
		})
	}
	if err != nil {
		return nil, err
	}
	t.sweptCount += int64(len(messages))
	s.removedKey = nextKey
	if messages == nil {
		s.stage = replaying
	}
	return messages, nil
}

// nextReplayed returns one page of the replay or, after the last, the sweep's closing message.
func (t *Tracker) nextReplayed(ctx context.Context, s *sweep) ([]record.Message, error) {
	deletedNothing := !s.replayOnly && s.removed == nil
	if s.next < s.end && !deletedNothing {
		page, err := t.log.Fetch(ctx, s.partition.topic, s.partition.index, s.next)
		if err != nil {
			return nil, err
		}
		s.next = page.Next
		if page.Next >= page.End {
			s.next = s.end
		}
		count := 0
		for count < len(page.Messages) && page.Messages[count].Offset < s.end {
			count++
		}
		return page.Messages[:count], nil
	}
	s.stage = given
	if deletedNothing || s.replayOnly && s.result.Clear >= s.end {
		return nil, nil
	}
	closing := record.Message{Topic: s.partition.topic, Partition: sweepPartition, Offset: t.sweptCount}
	t.sweptCount++
	s.givenEnd = t.sweptCount
	return []record.Message{closing}, nil
}
