package reconcile

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/jobs"
	"vecsink/internal/jobs/spill"
	"vecsink/internal/pipeline"
)

// An Index sorts a connector's records and stored objects by document.
//
// Call its methods in the order in which they stand here, after [Index.ReadDeadLetters]. The order
// matters while the connector runs: a dead letter is stored before its record is committed, and a
// record is in its topic before its object is in the store.
type Index struct {
	// BadRecords counts the committed records that are bad under the present config.
	BadRecords int64

	job        *Job
	candidates *Candidates
	byDocument *spill.Sorter
	pairs      deadLetterPairs

	// Sort keys hold a shard's number in place of its names.
	shards       []Shard
	shardNumbers map[Shard]uint32
}

// NewIndex returns an empty index, which the caller must close. It tells the candidates of the
// records that give no document.
func NewIndex(job *Job, candidates *Candidates) *Index {
	return &Index{
		job: job, candidates: candidates, shardNumbers: map[Shard]uint32{},
		byDocument: spill.New(sortMemory), pairs: deadLetterPairs{sorter: spill.New(sortMemory)},
	}
}

// Close frees the index's memory and files.
func (x *Index) Close() {
	x.byDocument.Close()
	x.pairs.sorter.Close()
}

// ReadCommitted adds the records that the store should hold.
func (x *Index) ReadCommitted(ctx context.Context) error {
	return x.job.Snapshot.readCommitted(ctx, x.job.Report, func(partition int64, results []pipeline.Result) error {
		x.job.Report.Records++
		return x.addRecord(ctx, roleCommitted, partition, results)
	})
}

// ReadStore adds the objects of each shard that the committed records go to, and returns those shards.
// It shows each object to visit. The sink must have a Scanner. A job that needs no listing leaves this out.
func (x *Index) ReadStore(ctx context.Context, visit func(object Address)) ([]Shard, error) {
	report := x.job.Report
	report.Begin("Reading the store", 0)
	shards := slices.Clone(x.shards)
	for _, shard := range shards {
		err := x.job.Session.Capabilities().Scanner.Scan(ctx, shard.Collection, shard.Tenant, func(page []connector.Object) error {
			for i := range page {
				o := &page[i]
				visit(Address{shard, o.ID})
				document := x.encode(&Address{shard, x.job.Session.DocumentID(o)})
				if err := x.addEntry(document, &entry{role: roleStored, text: o.ID, digests: storedDigests(o)}); err != nil {
					return err
				}
			}
			report.Objects += int64(len(page))
			report.Advance(int64(len(page)))
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", shard.Collection, err)
		}
	}
	return shards, nil
}

// ReadInFlight adds the records that have come after the committed offsets.
func (x *Index) ReadInFlight(ctx context.Context) error {
	x.job.Report.Begin("Reading the records in flight", 0)
	return x.job.Snapshot.readNew(ctx, func(partition int64, results []pipeline.Result) error {
		x.job.Report.Advance(1)
		return x.addRecord(ctx, roleInFlight, partition, results)
	})
}

// Histories passes the history of each document to visit, but for those that have a record in flight.
// It empties the index. visit must not keep the history.
func (x *Index) Histories(ctx context.Context, visit func(*History) error) error {
	if err := x.pairDeadLetters(ctx); err != nil {
		return err
	}
	x.job.Report.Begin("Comparing", 0)
	var document []byte // the encoded address of h
	h := &History{job: x.job}
	finish := func() error {
		if document == nil {
			return nil
		}
		return h.finish(visit)
	}
	err := x.byDocument.Drain(func(key, value []byte) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		next, _ := cutText(key)
		if !bytes.Equal(next, document) {
			if err := finish(); err != nil {
				return err
			}
			document = append(document[:0], next...)
			h.reset(x.decode(document))
			x.job.Report.Advance(1)
		}
		return h.add(new(readEntry(value)))
	})
	if err != nil {
		return err
	}
	return finish()
}

func (x *Index) addRecord(ctx context.Context, role, number int64, results []pipeline.Result) error {
	p, content := x.job.Snapshot.partitions[number], contentHash(results[0].Message)
	for _, result := range results {
		at, e, err := entryOf(ctx, x.job.Session, role, number, result)
		if err != nil {
			return err
		}
		if role == roleCommitted && e.is(flagBad) {
			x.BadRecords++
		}
		if p.firstTimestamp == math.MaxInt64 {
			p.firstTimestamp = e.Timestamp
		}
		if at != nil && !p.collections[at.Collection] {
			p.collections[strings.Clone(at.Collection)] = true
		}
		if x.pairs.contents.Has(content) {
			err = x.pairs.add(content, sideRecord, x.encode(at), &e)
		} else {
			err = x.route(x.encode(at), &e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// route takes a record's entry once it is known whether the record has a dead letter.
// document is empty for a record that gives none.
func (x *Index) route(document []byte, e *entry) error {
	if e.role == roleInFlight {
		err := x.job.ruleOut(jobs.Skipped, x.decode(document), &e.version, "the connector has not committed this record, and comes to it by itself")
		if err != nil {
			return err
		}
	}
	switch {
	case len(document) > 0:
		return x.addEntry(document, e)
	case e.role == roleInFlight:
		x.job.Snapshot.changed.Add(e.Key)
		return nil
	case e.is(flagDeadLetter) && e.is(flagBad):
		return x.job.ruleOut(jobs.Bad, Address{}, &e.version, e.text)
	case e.is(flagDeadLetter):
		return x.job.ruleOut(jobs.Skipped, Address{}, &e.version, e.text)
	case e.Key != 0 && !e.is(flagSkipped):
		return x.candidates.addDropped(&e.version)
	default:
		return nil
	}
}

// addEntry sorts by document, then by role, then in log order.
func (x *Index) addEntry(document []byte, e *entry) error {
	key := append(appendText(nil, document), byte(e.role))
	return x.byDocument.Add(appendOrdered(key, e.Partition, e.Offset), e.appendTo(nil))
}

// encode returns a short form of an address, or nil for nil.
func (x *Index) encode(at *Address) []byte {
	if at == nil {
		return nil
	}
	number, known := x.shardNumbers[at.Shard]
	if !known {
		shard := Shard{strings.Clone(at.Collection), strings.Clone(at.Tenant)} // or they would keep a fetched page in memory
		number = uint32(len(x.shards))
		x.shards = append(x.shards, shard)
		x.shardNumbers[shard] = number
	}
	return append(binary.BigEndian.AppendUint32(nil, number), at.ID...)
}

// decode returns the zero address for no bytes.
func (x *Index) decode(document []byte) Address {
	if len(document) == 0 {
		return Address{}
	}
	return Address{x.shards[binary.BigEndian.Uint32(document)], string(document[4:])}
}
