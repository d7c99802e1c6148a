package fluviotest

import (
	"fmt"
	"maps"
	"net"

	"vecsink/internal/fluvio/wire"
)

func (s *session) answerSC(r request) {
	if r.Key == wire.Versions.Key {
		r.offer(19, wire.Create.Key, wire.Delete.Key, wire.List.Key, wire.Watch.Key)
		return
	}
	kind := r.String()
	r.Int32() // the length of the rest
	switch r.Key {
	case wire.List.Key:
		r.Take(4 + 1) // no filters, and the summary flag
		r.reply(kind, wire.Sized(s.objects(kind, r.Bool(), false)))
	case wire.Watch.Key: // only its first answer, which has all there is
		r.reply(kind, wire.Sized(wire.Encode(int64(1), 0, s.objects(kind, false, true))))
	case wire.Create.Key:
		name := r.String()
		r.Take(1 + 1 + 1) // no dry run, no timeout, computed replicas
		s.AddTopic(name, int(r.Int32()))
		r.reply(name, int16(0), false)
	case wire.Delete.Key:
		name := r.String()
		s.locked(func() {
			delete(s.topics, name)
			maps.DeleteFunc(s.logs, func(at replica, _ *log) bool { return at.topic == name })
			maps.DeleteFunc(s.offsets, func(c consumer, _ int64) bool { return c.topic == name })
		})
		r.reply(name, int16(0), false)
	}
}

func (s *Fake) objects(kind string, system, all bool) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	const online, provisioned = int8(1), int8(4)
	var objects []any
	switch kind {
	case "SPU":
		for id, listener := range s.spus {
			port := uint16(listener.Addr().(*net.TCPAddr).Port)
			endpoint := wire.Encode(port, "127.0.0.1", int8(0))
			objects = append(objects, wire.Encode(fmt.Sprint("spu-", id), id, int8(1), port, 1, false, true, "127.0.0.1", int8(0), endpoint, false, true, endpoint, int8(0)))
		}
	case "Topic":
		for name, partitions := range s.topics {
			objects = append(objects, wire.Encode(name, topicSpec(partitions), provisioned, uint16(0), uint16(0), ""))
		}
	case "Partition":
		for at, l := range s.logs {
			if isSystem := at.topic == "consumer-offset"; all || isSystem == system {
				status := wire.Encode(s.leader, l.end, l.end)
				objects = append(objects, wire.Encode(fmt.Sprint(at.topic, "-", at.index), s.leader, 1, s.leader, optionalParts(at.index, isSystem),
					online, status, 1, 1, status, int64(0), false, l.first))
			}
		}
	}
	return wire.Encode(len(objects), wire.Encode(objects...))
}

// optionalParts gives partitions 1 and 2 every part that a spec can have, as a client must pass them all.
func optionalParts(index int32, system bool) []byte {
	const anyCompression = int8(4)
	settings := wire.Encode(true, int8(0), 3600, true, true, 1<<20, true, int64(1<<30), anyCompression,
		true, int64(5), true, int64(60), 0, "filter", uint16(1), "key", "value", system)
	switch index {
	case 1:
		return wire.Encode(settings, true, int8(0), "home", "key", 5001, "home:9010", false)
	case 2:
		return wire.Encode(settings, true, int8(1), "remote", "items-0", false)
	default:
		return wire.Encode(false, false, anyCompression, false, system, false)
	}
}
