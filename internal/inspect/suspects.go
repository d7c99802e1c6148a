package inspect

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"vecsink/internal/source"
	"vecsink/record"
)

// A suspect is an object that may differ from its newest record.
//
// Its record is asked for in wanted, which is sorted by position, and meets it in cases,
// which is sorted by the record's key. There it also meets that key's shadows: records that
// give no document now, but may have been stored under an earlier config.
type suspect struct {
	At      []byte   // an address
	Last    *version // nil for an unattributed object
	Stored  []string // the IDs that the scan found
	Older   bool     // the store holds a version from the topic
	Excused bool     // a dead letter accounts for a difference

	message  *record.Message // that of Last, unless it is gone by now
	shadowed bool
}

func (s *suspect) address() address { return address(s.At) }

// caseKey orders a key's shadows, which have the number 0, before its suspects. Part 0 is the suspect itself, and part 1 its record.
func caseKey(key, number, part int64) []byte { return appendOrdered(nil, key, number, part) }

func (r *run) addShadow(v *version) error { return r.cases.Add(caseKey(v.Key, 0, v.Offset), nil) }

// A location is where a record can be fetched.
type location struct{ Expired, Log, Offset int64 }

func (r *run) addSuspect(s *suspect) error {
	r.suspects++
	var key int64
	if v := s.Last; v != nil {
		key = v.Key
		from := location{0, v.Log, v.Offset}
		if v.is(flagExpired) {
			from = location{1, v.LetterPartition, v.LetterOffset}
		}
		if err := r.wanted.Add(appendOrdered(nil, from.Expired, from.Log, from.Offset), caseKey(key, r.suspects, 1)); err != nil {
			return err
		}
	}
	data, _ := json.Marshal(s) // only numbers and text
	return r.cases.Add(caseKey(key, r.suspects, 0), data)
}

// A savedMessage is a message on disk.
type savedMessage struct {
	Topic      string
	Partition  int32
	Offset     int64
	Timestamp  *int64
	Key, Value []byte
	Headers    [][2][]byte
}

func saveMessage(m *record.Message) []byte {
	saved := savedMessage{Topic: m.Topic, Partition: m.Partition, Offset: m.Offset, Key: m.Key, Value: m.Value}
	if !m.Timestamp.IsZero() {
		saved.Timestamp = new(m.Timestamp.UnixMilli())
	}
	for _, h := range m.Headers {
		pair := [2][]byte{[]byte(h.Key)}
		if !h.Value.IsNull() {
			pair[1] = append([]byte{}, h.Value.Bytes()...)
		}
		saved.Headers = append(saved.Headers, pair)
	}
	data, _ := json.Marshal(saved) // only numbers and text
	return data
}

func loadMessage(data []byte) (record.Message, error) {
	var saved savedMessage
	err := json.Unmarshal(data, &saved)
	m := record.Message{Topic: saved.Topic, Partition: saved.Partition, Offset: saved.Offset, Key: saved.Key, Value: saved.Value}
	if saved.Timestamp != nil {
		m.Timestamp = time.UnixMilli(*saved.Timestamp)
	}
	for _, pair := range saved.Headers {
		h := record.Header{Key: string(pair[0])}
		if pair[1] != nil {
			h.Value = record.Bytes(pair[1])
		}
		m.Headers = append(m.Headers, h)
	}
	return m, err
}

func (r *run) fetchSuspects(ctx context.Context) error {
	r.begin("Fetching the records in question", 0)
	var page []record.Message
	var reached location // the page holds what there is up to here
	return r.wanted.Drain(func(key, caseKey []byte) error {
		r.advance(1)
		var from location
		_, _ = binary.Decode(key, binary.BigEndian, &from)
		if from.Expired != reached.Expired || from.Log != reached.Log || from.Offset >= reached.Offset {
			browser, place := r.letters, source.Partition{Topic: r.dry.DeadLetterTopic, Index: int32(from.Log)}
			if from.Expired == 0 {
				browser, place = r.topics, r.logs[from.Log].Partition
			}
			fetched, err := browser.Fetch(ctx, place, from.Offset)
			if err != nil && !errors.Is(err, errExpired) {
				return err
			}
			page, reached = fetched.Messages, location{from.Expired, from.Log, fetched.Next}
		}
		i, found := slices.BinarySearchFunc(page, from.Offset, func(m record.Message, offset int64) int { return int(m.Offset - offset) })
		if !found {
			return nil
		}
		m := page[i]
		if from.Expired != 0 {
			m, _ = letter{&m}.original()
		}
		return r.cases.Add(caseKey, saveMessage(&m))
	})
}

// confirmSuspects hands them on in batches, each with its record.
func (r *run) confirmSuspects(ctx context.Context) error {
	const mostSuspects, mostBytes = 500, 2 << 20
	r.begin("Checking the objects in question", r.suspects)
	var batch []*suspect
	var size int
	var shadow struct{ Key, Number, Offset int64 }
	err := r.cases.Drain(func(key, value []byte) error {
		this := shadow
		_, _ = binary.Decode(key, binary.BigEndian, &this)
		size += len(value)
		switch {
		case this.Number == 0:
			shadow = this
			return nil
		case this.Offset > 0:
			m, err := loadMessage(value)
			batch[len(batch)-1].message = &m
			return err
		case len(batch) >= mostSuspects || size > mostBytes:
			if err := r.confirm(ctx, batch); err != nil {
				return err
			}
			batch, size = nil, 0
		}
		s := new(suspect)
		err := json.Unmarshal(value, s)
		s.shadowed = s.Last != nil && shadow.Key == this.Key && shadow.Offset > s.Last.Offset
		batch = append(batch, s)
		return err
	})
	if err != nil {
		return err
	}
	return r.confirm(ctx, batch)
}
