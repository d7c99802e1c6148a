package reconcile

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"vecsink/internal/jobs"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/record"
)

// A Snapshot is a connector's partitions and offsets as they were when a job began. The store should
// hold all that was committed then. The snapshot also follows the topics, to know what has changed since.
type Snapshot struct {
	connector jobs.Connector
	session   *jobs.Session

	partitions []*partition // entries refer to these by number
	numbers    map[source.Partition]int64

	// changed holds the addresses and the keys of the records that came after the committed offsets.
	// A false positive only leaves an object unchecked.
	changed BloomFilter
}

// A partition is one that the connector reads.
type partition struct {
	source.Range       // when the job began
	committed    int64 // likewise
	next         int64 // the first offset after committed that the snapshot has not read

	// The index sets the rest as it reads.

	// firstTimestamp is that of the first record. The records that have expired are taken to be older.
	firstTimestamp int64
	// sharesKeys says that one of its objects also has records in another partition of its topic.
	sharesKeys bool
	// collections holds those that its records go to.
	collections map[string]bool
}

func takeSnapshot(ctx context.Context, c jobs.Connector, session *jobs.Session) (*Snapshot, error) {
	s := &Snapshot{connector: c, session: session, numbers: map[source.Partition]int64{}}
	committed, err := s.committedOffsets(ctx)
	if err != nil {
		return nil, err
	}
	ranges, err := jobs.Ranges(ctx, session.Client)
	if err != nil {
		return nil, err
	}
	for _, r := range ranges {
		offset := committed[r.Partition]
		if offset > r.To { // the topic was created again, and nothing of the new one is committed
			offset = 0
		}
		s.add(r, offset)
	}
	return s, nil
}

func (s *Snapshot) add(r source.Range, committed int64) {
	s.numbers[r.Partition] = int64(len(s.partitions))
	s.partitions = append(s.partitions, &partition{
		Range: r, committed: committed, next: max(r.From, committed),
		firstTimestamp: math.MaxInt64, collections: map[string]bool{},
	})
}

func (s *Snapshot) committedOffsets(ctx context.Context) (map[source.Partition]int64, error) {
	offsets, err := jobs.Retry(ctx, func() ([]source.Offset, error) { return s.session.Client.Committed(ctx) })
	committed := make(map[source.Partition]int64, len(offsets))
	for _, o := range offsets {
		committed[source.Partition{Topic: o.Topic, Index: o.Partition}] = *o.Next
	}
	return committed, err
}

// Spans returns each partition's committed offset and end, as they were when the job began.
func (s *Snapshot) Spans() []source.Span {
	spans := make([]source.Span, len(s.partitions))
	for i, p := range s.partitions {
		spans[i] = source.Span{Topic: p.Topic, Partition: p.Index, Next: max(p.committed, p.From), End: p.To}
	}
	return spans
}

// ExpiredOffsets returns how many offsets retention had removed from the partitions when the job began.
func (s *Snapshot) ExpiredOffsets() (count int64) {
	for _, p := range s.partitions {
		if !s.session.Joins.IsJoined(p.Topic) {
			count += p.From
		}
	}
	return count
}

// A recordVisitor gets the results of one record, and the number of its partition.
type recordVisitor func(partition int64, results []pipeline.Result) error

// read takes a part of a partition through the connector's stages, and returns the offset that it reached.
func (s *Snapshot) read(ctx context.Context, number, from, to int64, visit recordVisitor) (next int64, err error) {
	const window = 256 // a page may have been compressed, and documents are larger still
	part := source.Range{Partition: s.partitions[number].Partition, From: from, To: to}
	return jobs.Read(ctx, s.session.Client, part, func(page []record.Message) error {
		for messages := range slices.Chunk(page, window) {
			byMessage, err := process(ctx, s.session, messages)
			if err != nil {
				return err
			}
			for _, results := range byMessage {
				if err := visit(number, results); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// readCommitted reads the records that the store should hold, and shows its progress in the report.
func (s *Snapshot) readCommitted(ctx context.Context, report *jobs.Report, visit recordVisitor) error {
	var total int64
	for _, p := range s.partitions {
		total += max(0, p.committed-p.From)
	}
	report.Begin("Reading the topics", total)
	for number, p := range s.partitions {
		shown := p.From
		reached, err := s.read(ctx, int64(number), p.From, p.committed, func(number int64, results []pipeline.Result) error {
			next := results[0].Message.Offset + 1
			report.Advance(next - shown)
			shown = next
			return visit(number, results)
		})
		if err != nil {
			return err
		}
		if reached < p.committed {
			return fmt.Errorf("%s can be read only to offset %d, though %d is committed; run the command again", p.Partition, reached, p.committed)
		}
		report.Advance(reached - shown)
	}
	return nil
}

// readNew reads the records after the committed offsets that it has not read before, in new partitions too.
func (s *Snapshot) readNew(ctx context.Context, visit recordVisitor) error {
	client := s.session.Client
	existing, err := jobs.Retry(ctx, func() ([]source.Partition, error) { return client.Partitions(ctx) })
	if err != nil {
		return err
	}
	for _, name := range existing {
		if _, known := s.numbers[name]; !known {
			r, err := client.Range(ctx, name)
			if err != nil {
				return err
			}
			s.add(r, 0)
		}
		number := s.numbers[name]
		p := s.partitions[number]
		p.next, err = s.read(ctx, number, p.next, math.MaxInt64, visit)
		if err != nil {
			return err
		}
	}
	return nil
}

// CatchUp reads the records that have come until now, so that [Snapshot.Changed] knows of them. It fails
// if the offsets were moved back or the config has changed, as the store then need not match the snapshot.
func (s *Snapshot) CatchUp(ctx context.Context) error {
	err := s.readNew(ctx, func(number int64, results []pipeline.Result) error {
		for _, result := range results {
			if result.Doc != nil {
				s.changed.Add(addressOf(result.Doc).Hash())
			} else {
				s.changed.Add(keyHash(number, result.Message))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	committed, err := s.committedOffsets(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(s.partitions, func(p *partition) bool { return committed[p.Partition] < p.committed }) {
		return errors.New("the connector's offsets were moved back meanwhile; run the command again when it has caught up")
	}
	return s.connector.Unchanged(ctx)
}

// Changed reports whether the document may have a record after the committed offsets, as of the last CatchUp.
func (s *Snapshot) Changed(at Address) bool { return s.changed.Has(at.Hash()) }

// keyChanged reports whether a record that gives no document may have come with the version's key.
// A task may still make a document of such a record, if one of its transforms has state.
func (s *Snapshot) keyChanged(v *version) bool { return v != nil && v.Key != 0 && s.changed.Has(v.Key) }

// noteSharedObject takes the numbers of two partitions that have records of one object.
func (s *Snapshot) noteSharedObject(a, b int64) {
	if s.partitions[a].Topic == s.partitions[b].Topic {
		s.partitions[a].sharesKeys = true
		s.partitions[b].sharesKeys = true
	}
}

// NewerExpiredDetail explains a finding for which [Snapshot.NewerMayHaveExpired] is true.
const NewerExpiredDetail = "a newer version may have expired from another partition or topic"

// NewerMayHaveExpired reports whether retention may have removed a newer version of the compared
// object from another partition, in which case the store is right to differ from the record.
func (s *Snapshot) NewerMayHaveExpired(c *Comparison) bool {
	if c.doc == nil || c.doc.Positional || c.holdsSomeVersion {
		return false
	}
	if !c.MayBeStored() && !s.session.Deletes() { // no newer version could have left the store without the object
		return false
	}
	own := s.partitions[c.newest.Partition]
	return slices.ContainsFunc(s.partitions, func(other *partition) bool {
		if s.session.Joins.IsJoined(other.Topic) { // its records are no versions of a document
			return false
		}
		lostNewerRecords := other != own && other.From > 0 && other.firstTimestamp > c.newest.Timestamp
		// A key is taken to stay in one partition of a topic until some are seen to move. An ID from a field need not stay.
		mayHaveHadID := other.Topic != own.Topic || c.doc.IDField != "" || other.sharesKeys
		sameCollection := other.collections[c.doc.Collection] || s.session.Collection(other.Topic) == s.session.Collection(own.Topic)
		return lostNewerRecords && mayHaveHadID && sameCollection
	})
}
