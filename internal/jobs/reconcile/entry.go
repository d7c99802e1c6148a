package reconcile

import (
	"context"
	"encoding/binary"

	"vecsink/connector"
	"vecsink/internal/jobs"
	"vecsink/internal/pipeline"
)

// An entry stands for a record or a stored object while they are sorted on disk.
type entry struct {
	version
	role    int64
	text    string // a stored object's ID, or why a record gives no document
	digests []digest
}

// The roles of entries, in the order in which one object's entries are sorted.
const (
	roleStored    = iota // an object that the store holds
	roleInFlight         // a record that is not committed yet
	roleCommitted        // a record that is
)

// A version is one record's change to an object.
type version struct {
	Partition int64 // its number in the snapshot, or unknownPartition
	Offset    int64
	Timestamp int64
	Key       int64 // see keyHash
	Sum       int64 // a hash of the objects that the record gives, or 0 for none
	Flags     int64
	// These say where the record's dead letter is, if it has one.
	DeadLetterPartition, DeadLetterOffset int64
}

// unknownPartition is that of a dead letter which does not say where it came from.
const unknownPartition = -1

const (
	flagDelete     = 1 << iota
	flagDeadLetter // the record has a dead letter
	flagExpired    // the dead letter is all that is left of the record
	flagBad
	flagSkipped // the record leaves its object alone under any config, as a tombstone does without deletes
)

func (v *version) is(flag int64) bool { return v.Flags&flag != 0 }

// entryOf returns the entry for one result of a record, and the address of its document if it has one.
func entryOf(ctx context.Context, s *jobs.Session, role, partition int64, result pipeline.Result) (at *Address, e entry, err error) {
	m, doc := result.Message, result.Doc
	e = entry{role: role, version: version{Partition: partition, Offset: m.Offset, Timestamp: m.Timestamp.UnixMilli(), Key: keyHash(partition, m)}}
	if doc != nil && role == roleCommitted {
		e.digests, e.Sum, result.Err = digestDocument(ctx, s, doc)
		if result.Err != nil && !connector.IsRecordsFault(result.Err) {
			return nil, e, result.Err
		}
	}
	switch {
	case result.Err != nil:
		e.Flags, e.text = flagBad, jobs.Reason(s, result.Err)
		return nil, e, nil
	case doc == nil && result.Outcome == pipeline.TombstoneSkipped:
		e.Flags, e.text = flagSkipped, "it is a tombstone, and deletes are off"
		return nil, e, nil
	case result.Outcome == pipeline.Joined:
		e.Flags, e.text = flagSkipped, "it is a joined row, which only a task can save; move the connector's offset in its partition back to it"
		return nil, e, nil
	case jobs.RowReason(result.Row) != "":
		e.Flags, e.text = flagSkipped, jobs.RowReason(result.Row)
		return nil, e, nil
	case doc == nil:
		e.text = "a transform filters it out"
		return nil, e, nil
	case doc.Delete:
		e.Flags = flagDelete
	}
	return new(addressOf(doc)), e, nil
}

// digestDocument returns the digests of the objects that a document should be stored as, and a hash of them all.
func digestDocument(ctx context.Context, s *jobs.Session, doc *connector.Document) (digests []digest, sum int64, err error) {
	if doc.Delete {
		return nil, 0, nil
	}
	objects, err := s.Preview(ctx, doc)
	for i := range objects {
		digests = append(digests, expectedDigests(&objects[i], s.NeedsEmbedding(&objects[i]))...)
	}
	for _, d := range digests {
		sum += d.Sum
	}
	return digests, sum | 1, err
}

// The rest of this file is the entries' format on disk, which does not outlive the job.

func (e *entry) numbers() [9]*int64 {
	return [...]*int64{&e.role, &e.Partition, &e.Offset, &e.Timestamp, &e.Key, &e.Sum, &e.Flags, &e.DeadLetterPartition, &e.DeadLetterOffset}
}

func (e *entry) appendTo(data []byte) []byte {
	for _, n := range e.numbers() {
		data = binary.AppendVarint(data, *n)
	}
	data = appendText(data, e.text)
	data, _ = binary.Append(data, binary.LittleEndian, e.digests) // it fails only for types without a fixed size
	return data
}

func readEntry(data []byte) (e entry) {
	for _, n := range e.numbers() {
		var size int
		*n, size = binary.Varint(data)
		data = data[size:]
	}
	text, data := cutText(data)
	e.text = string(text)
	e.digests = make([]digest, len(data)/binary.Size(digest{}))
	_, _ = binary.Decode(data, binary.LittleEndian, e.digests) // the slice has just been sized to the data
	return e
}

func appendText[T string | []byte](data []byte, text T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

func cutText(data []byte) (text, rest []byte) {
	length, size := binary.Uvarint(data)
	return data[size:][:length], data[size:][length:]
}

// appendOrdered appends numbers that are not negative, so that the bytes sort as the numbers do.
func appendOrdered(data []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		data = binary.BigEndian.AppendUint64(data, uint64(n))
	}
	return data
}

// orderedAt returns the ith number that appendOrdered has appended.
func orderedAt(data []byte, i int) int64 { return int64(binary.BigEndian.Uint64(data[8*i:])) }
