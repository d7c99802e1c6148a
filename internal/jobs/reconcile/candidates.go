package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"vecsink/internal/jobs"
	"vecsink/internal/jobs/dlq"
	"vecsink/internal/jobs/spill"
	"vecsink/internal/source"
	"vecsink/record"
)

// Candidates are the documents that may differ from their newest record.
//
// The index keeps only digests, so each candidate's record must be fetched again. Two sorts do
// that in bounded memory: one puts the fetches in log order, and the other brings each fetched
// record to its candidate.
type Candidates struct {
	job   *Job
	count int64

	// fetches is sorted by a record's location. Each value is the key under which the record goes into byKey.
	fetches *spill.Sorter
	// byKey is sorted by the hash of a record's key. Under each come the dropped records
	// with that key, and then each candidate followed by its record.
	byKey *spill.Sorter
}

// A candidate is what is kept of a [History].
type candidate struct {
	Address
	newest           *version // nil if no record accounts for the document
	storedIDs        []string // those that the scan found
	holdsSomeVersion bool
	// ExplainedByDeadLetter says that the newest version has a dead letter, and that the store
	// holds what it would if the versions with dead letters had never come.
	ExplainedByDeadLetter bool
}

// A key of byKey has three numbers: the key's hash, a candidate's number, and one of the parts.
// A dropped record has the number 0, and its offset in place of the part.
const (
	droppedNumber = 0

	partCandidate = 0
	partRecord    = 1
)

// A location is where a record can be fetched.
type location struct {
	log       int64 // inTopic or inDeadLetters
	partition int64 // a number in the snapshot, or a partition of the dead letter topic
	offset    int64
}

const (
	inTopic = iota
	inDeadLetters
)

// NewCandidates returns an empty set, which the caller must close.
func NewCandidates(job *Job) *Candidates {
	return &Candidates{job: job, fetches: spill.New(sortMemory), byKey: spill.New(sortMemory)}
}

// Close frees the set's memory and files.
func (c *Candidates) Close() {
	c.fetches.Close()
	c.byKey.Close()
}

// addDropped takes a record that is bad or filtered out now. An earlier config may have stored it.
func (c *Candidates) addDropped(v *version) error {
	return c.byKey.Add(appendOrdered(nil, v.Key, droppedNumber, v.Offset), nil)
}

// Add makes a document a candidate.
func (c *Candidates) Add(h *History) error {
	c.count++
	var key int64
	if v := h.newest.version; v != nil {
		key = v.Key
		from := location{inTopic, v.Partition, v.Offset}
		if v.is(flagExpired) {
			from = location{inDeadLetters, v.DeadLetterPartition, v.DeadLetterOffset}
		}
		err := c.fetches.Add(appendOrdered(nil, from.log, from.partition, from.offset), appendOrdered(nil, key, c.count, partRecord))
		if err != nil {
			return err
		}
	}
	return c.byKey.Add(appendOrdered(nil, key, c.count, partCandidate), encodeCandidate(&candidate{
		Address: h.Address, newest: h.newest.version, storedIDs: h.storedIDs, holdsSomeVersion: h.holdsSomeVersion,
		ExplainedByDeadLetter: h.HasDeadLetter() && h.newest.storedButForDeadLetters,
	}))
}

// Compare compares each candidate with the store, and passes the comparisons to visit in batches.
// It leaves out the documents that have changed since the job began, and it empties the set.
func (c *Candidates) Compare(ctx context.Context, visit func([]*Comparison) error) error {
	if err := c.fetchRecords(ctx); err != nil {
		return err
	}
	c.job.Report.Begin("Checking the objects in question", c.count)
	return c.inBatches(func(batch []*Comparison) error {
		defer c.job.Report.Advance(int64(len(batch)))
		compared, err := c.job.compare(ctx, batch)
		if err != nil {
			return err
		}
		return visit(compared)
	})
}

// fetchRecords adds each candidate's record to byKey, unless it has left its topic by now.
func (c *Candidates) fetchRecords(ctx context.Context) error {
	c.job.Report.Begin("Fetching the records in question", 0)
	var page []record.Message
	var pageEnd location
	return c.fetches.Drain(func(key, destination []byte) error {
		c.job.Report.Advance(1)
		from := location{orderedAt(key, 0), orderedAt(key, 1), orderedAt(key, 2)}
		if from.log != pageEnd.log || from.partition != pageEnd.partition || from.offset >= pageEnd.offset {
			fetched, err := c.fetch(ctx, from)
			if err != nil && !errors.Is(err, jobs.ErrExpired) {
				return err
			}
			page, pageEnd = fetched.Messages, location{from.log, from.partition, fetched.Next}
		}
		i, found := slices.BinarySearchFunc(page, from.offset, func(m record.Message, offset int64) int { return cmp.Compare(m.Offset, offset) })
		if !found {
			return nil
		}
		m := page[i]
		if from.log == inDeadLetters {
			m, _ = dlq.DeadLetter{Message: &page[i]}.Original()
		}
		return c.byKey.Add(destination, encodeMessage(&m))
	})
}

func (c *Candidates) fetch(ctx context.Context, from location) (source.Page, error) {
	session := c.job.Session
	if from.log == inDeadLetters {
		return jobs.Fetch(ctx, session.DeadLetters, source.Partition{Topic: session.DeadLetterTopic, Index: int32(from.partition)}, from.offset)
	}
	return jobs.Fetch(ctx, session.Client, c.job.Snapshot.partitions[from.partition].Partition, from.offset)
}

// inBatches drains byKey into comparisons that have their candidate and its record.
func (c *Candidates) inBatches(visit func([]*Comparison) error) error {
	const maxCandidates, maxBytes = 500, 2 << 20
	var batch []*Comparison
	var size int
	var lastDropped struct{ key, offset int64 }
	err := c.byKey.Drain(func(sortKey, value []byte) error {
		key, number, part := orderedAt(sortKey, 0), orderedAt(sortKey, 1), orderedAt(sortKey, 2)
		size += len(value)
		if number == droppedNumber {
			lastDropped.key, lastDropped.offset = key, part
			return nil
		}
		if part == partRecord {
			m, err := decodeMessage(value)
			batch[len(batch)-1].message = &m
			return err
		}
		if len(batch) >= maxCandidates || size > maxBytes {
			if err := visit(batch); err != nil {
				return err
			}
			batch, size = nil, 0
		}
		next, err := decodeCandidate(value)
		dropped := next.newest != nil && lastDropped.key == key && lastDropped.offset > next.newest.Offset
		batch = append(batch, &Comparison{candidate: next, job: c.job, Repeatable: true, laterRecordDropped: dropped})
		return err
	})
	if err != nil {
		return err
	}
	return visit(batch)
}
