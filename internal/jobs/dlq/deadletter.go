// Package dlq reads a connector's dead letter topic. It is the job behind vecsink dlq list.
package dlq

import (
	"slices"
	"strconv"
	"strings"

	"vecsink/record"
)

const contextPrefix = "__connect.errors."

// A DeadLetter is a record of a dead letter topic, which may have Connect's context headers.
type DeadLetter struct{ *record.Message }

func (d DeadLetter) contextHeader(name string) string {
	value, _ := record.LastHeader(d.Headers, contextPrefix+name)
	return value.Str()
}

// NamesAnother reports whether the dead letter's headers name a connector other than this one.
func (d DeadLetter) NamesAnother(connectorName string) bool {
	name := d.contextHeader("connector.name")
	return name != "" && name != connectorName
}

// Original returns the record that the dead letter is a copy of. Without context headers its position
// is unknown, and the message has that of the dead letter.
func (d DeadLetter) Original() (m record.Message, hasPosition bool) {
	m = *d.Message
	topic := d.contextHeader("topic")
	partition, badPartition := strconv.ParseInt(d.contextHeader("partition"), 10, 32)
	offset, badOffset := strconv.ParseInt(d.contextHeader("offset"), 10, 64)
	if topic == "" || badPartition != nil || badOffset != nil || partition < 0 || offset < 0 {
		return m, false
	}
	m.Topic, m.Partition, m.Offset = topic, int32(partition), offset
	m.Headers = slices.DeleteFunc(slices.Clone(m.Headers), func(h record.Header) bool { return strings.HasPrefix(h.Key, contextPrefix) })
	return m, true
}
