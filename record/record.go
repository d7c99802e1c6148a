// Package record holds a message as it was fetched and the typed values that
// converters make of it.
//
// A [Message] is the bytes from the log. Converters turn it into a [Record], whose key and value are each
// a [Value]: null, a scalar, a list, or a struct of [Field]s. [Value.Kind] tells which, and methods such as
// [Value.Str], [Value.Int] and [Value.Fields] give the content. [Value.Text] gives any value as text, and a
// struct or list as JSON. A value from Avro, Protobuf or a JSON envelope also has a [Schema].
//
// Values point into the message's bytes and are never copied on the way. A string that you keep would keep
// the whole fetch in memory, so copy it with strings.Clone, or a value with [Value.Detach].
package record

import "time"

// A Message is one entry of a source's log. Nobody may change it or its bytes:
// values point into them, and a dead letter is a copy of them.
type Message struct {
	Topic     string
	Partition int32
	Offset    int64
	Timestamp time.Time // zero if the source gave none
	Key       []byte    // nil if absent
	Value     []byte    // nil for a tombstone
	Headers   []Header  // each value is Bytes or null
}

// Size is the number of bytes in the key, the value and the headers.
func (m *Message) Size() int {
	size := len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		size += len(h.Key) + h.Value.Len()
	}
	return size
}

// A Header is a named value beside a record. Names may repeat.
type Header struct {
	Key   string
	Value Value
}

// LastHeader returns the value of the last header with that key.
func LastHeader(headers []Header, key string) (Value, bool) {
	for i := len(headers) - 1; i >= 0; i-- {
		if headers[i].Key == key {
			return headers[i].Value, true
		}
	}
	return Value{}, false
}

// A Record is a converted message on its way through the transforms. It owns the
// fields and items of its key and value, so a transform may change them in place.
type Record struct {
	// Origin is where the record came from, whatever transforms have done since.
	Origin *Message

	Topic     string
	Timestamp time.Time
	Key       Value
	Value     Value    // null for a tombstone
	Headers   []Header // may be shared with Origin: replace the slice, never write into it

	// Before is the row that a tombstone removes, if a change event included it.
	Before Value

	// HasAllFields says that Value is a table's row, which has every column even without a schema.
	// So a field that it lacks is not a column of the table, whereas plain JSON may just have left it out.
	HasAllFields bool

	// Retracted is set, by a filter or for a truncate, on a record whose earlier version must not stay
	// in the store. If deletes are disabled, the record is dropped. Otherwise it passes the remaining transforms,
	// which may still change its key or topic, and then becomes a tombstone.
	Retracted bool
}

// Deletes reports whether the record is, or will become, a tombstone.
func (r *Record) Deletes() bool { return r.Retracted || r.Value.IsNull() }
