package inspect

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"vecsink/internal/source"
	"vecsink/internal/worker"
	"vecsink/record"
)

const contextPrefix = "__connect.errors."

// A letter is a record of a dead letter topic, which may have Connect's context headers.
type letter struct{ *record.Message }

func (l letter) header(name string) string {
	value, _ := record.LastHeader(l.Headers, contextPrefix+name)
	return value.Str()
}

// isOthers reports whether the letter names another connector.
func (l letter) isOthers(s *worker.Session) bool {
	name := l.header("connector.name")
	return name != "" && name != s.Name
}

// original returns the record that the letter is a copy of. placed says whether its position is known.
func (l letter) original() (m record.Message, placed bool) {
	m = *l.Message
	partition, badPartition := strconv.ParseInt(l.header("partition"), 10, 32)
	offset, badOffset := strconv.ParseInt(l.header("offset"), 10, 64)
	if l.header("topic") == "" || badPartition != nil || badOffset != nil || partition < 0 || offset < 0 {
		return m, false
	}
	m.Topic, m.Partition, m.Offset = l.header("topic"), int32(partition), offset
	m.Headers = slices.DeleteFunc(slices.Clone(m.Headers), func(h record.Header) bool { return strings.HasPrefix(h.Key, contextPrefix) })
	return m, true
}

// rangesOf returns what the named topics hold or, without names, those that the connector reads.
func rangesOf(ctx context.Context, browser browser) ([]source.Range, error) {
	places, err := browser.Partitions(ctx)
	spans := make([]source.Range, len(places))
	for i := 0; i < len(places) && err == nil; i++ {
		spans[i], err = patiently(ctx, func() (source.Range, error) { return browser.Range(ctx, places[i]) })
	}
	return spans, err
}
