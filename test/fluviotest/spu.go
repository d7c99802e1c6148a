package fluviotest

import (
	"encoding/binary"
	"fmt"
	"sort"

	"vecsink/internal/fluvio/wire"
)

type log struct {
	first, end int64
	batches    []storedBatch
}

type storedBatch struct {
	next int64
	data []byte
}

// append takes a record set, and returns its first offset.
func (l *log) append(set []byte) (base int64) {
	base = l.end
	for r := (wire.Reader{Rest: set}); len(r.Rest) > 0; {
		r.Int64()
		body := r.Bytes()
		data := wire.Encode(l.end, len(body), body)
		l.end += int64(binary.BigEndian.Uint32(body[4+1+4+2:])) + 1
		l.batches = append(l.batches, storedBatch{l.end, data})
	}
	return base
}

// read starts at the batch that holds the offset, and cuts off anywhere.
func (l *log) read(offset int64, maxBytes int) (set []byte) {
	for _, b := range l.batches[sort.Search(len(l.batches), func(i int) bool { return l.batches[i].next > offset }):] {
		set = append(set, b.data...)
		if len(set) >= maxBytes {
			return set[:maxBytes]
		}
	}
	return set
}

type stream struct {
	consumer
	next int64 // -1 until the client asks for more
}

// led needs s.mu. It returns nil unless this SPU leads the partition.
func (s *session) led(at replica) *log {
	if s.spu != s.leader {
		return nil
	}
	return s.logs[at]
}

func (s *session) answerSPU(r request) {
	switch r.Key {
	case wire.Versions.Key:
		r.offer(24, wire.Produce.Key, wire.FetchOffsets.Key, wire.StreamFetch.Key, wire.UpdateOffsets.Key)
	case wire.StreamFetch.Key:
		s.startStream(r)
	default:
		var answer []any
		s.locked(func() { answer = s.answer(r) })
		r.reply(answer...)
	}
}

// eachReplica answers a list of topics, each with a list of partitions, in the same shape.
func eachReplica(r request, answer func(replica) []byte) []any {
	var topics []any
	for range r.Items {
		topic, partitions := r.String(), []any{}
		for range r.Items {
			partitions = append(partitions, answer(replica{topic, r.Int32()}))
		}
		topics = append(topics, wire.Encode(topic, len(partitions), wire.Encode(partitions...)))
	}
	return append([]any{len(topics)}, topics...)
}

// answer needs s.mu.
func (s *session) answer(r request) []any {
	const none = int16(0)
	switch r.Key {
	case wire.Produce.Key:
		r.OptionalString()
		r.Take(2 + 4) // isolation, timeout
		return append(eachReplica(r, func(at replica) []byte {
			set, code, base := r.Bytes(), wire.NotLeader, int64(0)
			if l := s.led(at); l != nil {
				code, base = 0, l.append(set)
			}
			return wire.Encode(at.index, code, base, int64(0), int64(0))
		}), 0)
	case wire.FetchOffsets.Key:
		return eachReplica(r, func(at replica) []byte {
			if l := s.led(at); l != nil {
				return wire.Encode(none, at.index, l.first, l.end)
			}
			return wire.Encode(wire.PartitionNotLeader, at.index, int64(0), int64(0))
		})
	case wire.UpdateOffsets.Key:
		r.Int32()
		offset, id := r.Int64(), r.Int32()
		s.streams[id].next = offset
		return []any{1, id, none}
	case wire.UpdateConsumerOffset.Key:
		offset, id := r.Int64(), r.Int32()
		if int(id) >= len(s.streams) {
			return []any{int64(0), int16(3002)}
		}
		s.offsets[s.streams[id].consumer] = offset
		return []any{offset, none}
	case wire.DeleteConsumerOffset.Key:
		delete(s.offsets, consumer{replica{r.String(), r.Int32()}, r.String()})
		return []any{none}
	case wire.FetchConsumerOffsets.Key:
		if s.spu != s.leader {
			return []any{wire.PartitionNotLeader, 0}
		}
		return append([]any{none}, s.listOffsets(r)...)
	default:
		panic(fmt.Sprint("the fake has no API ", r.Key))
	}
}

func (s *session) listOffsets(r request) []any {
	var only consumer
	if r.Version >= 24 && r.Bool() {
		if r.Bool() {
			only.replica = replica{r.String(), r.Int32()}
		}
		only.id = r.OptionalString()
	}
	var found []any
	for c, offset := range s.offsets {
		if (only.id == "" || only.id == c.id) && (only.topic == "" || only.replica == c.replica) {
			found = append(found, wire.Encode(c.id, c.topic, c.index, offset, int64(0)))
		}
	}
	return append([]any{len(found)}, found...)
}

func (s *session) startStream(r request) {
	st := &stream{consumer: consumer{replica: replica{r.String(), r.Int32()}}, next: r.Int64()}
	maxBytes := int(r.Int32())
	r.Take(1 + 4) // isolation, no SmartModules
	st.id = r.OptionalString()
	s.mu.Lock()
	l, id := s.led(st.replica), len(s.streams)
	if l != nil {
		s.streams = append(s.streams, st)
	}
	s.mu.Unlock()
	refuse := func(code ...any) {
		r.reply(st.topic, id, st.index, wire.Encode(code...), int64(0), int64(0), int64(0), false, 0)
	}
	if l == nil {
		refuse(wire.NotLeader)
		return
	}
	go func() {
		for {
			s.mu.Lock()
			for !s.closed && s.logs[st.replica] == l && (st.next < 0 || st.next == l.end || s.spu != s.leader) {
				s.changed.Wait()
			}
			closed, deleted, offset, first, end := s.closed, s.logs[st.replica] != l, st.next, l.first, l.end
			set := l.read(offset, maxBytes)
			st.next = -1
			s.mu.Unlock()
			switch {
			case closed:
			case deleted:
				refuse(wire.TopicDeleted)
			case offset > end:
				refuse(wire.Other, "the start offset is past the end")
			case offset < first:
				refuse(wire.OffsetEvicted, offset, first)
			default:
				r.reply(st.topic, id, st.index, int16(0), end, int64(0), first, false, len(set), set)
				continue
			}
			return
		}
	}()
}
