package state

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"vecsink/record"
)

// A connector's baseline is a set of named entries in the status topic. Each has the key and the
// fields of an active topic, for a topic that cannot exist. Java workers read that silently,
// whereas they would log a key of our own, and leave it in place when they delete the connector.
const (
	baselineMark   = "(baseline)"
	baselinePrefix = topicStatusPrefix + baselineMark
	baselineField  = "vecsink.baseline"
)

// baselines holds the entries as JSON, by connector.
type baselines struct {
	mu        sync.RWMutex
	entries   map[string]map[string]json.RawMessage
	revisions map[string]int64
}

// apply takes in a record of the status topic, and reports whether it was a baseline entry.
func (b *baselines) apply(m record.Message) bool {
	rest, ours := bytes.CutPrefix(m.Key, []byte(baselinePrefix))
	if !ours {
		return false
	}
	entry, name, _ := strings.Cut(string(rest), topicStatusSeparator+baselineMark)
	var fields map[string]json.RawMessage
	if m.Value != nil && json.Unmarshal(m.Value, &fields) != nil {
		return true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.entries == nil {
		b.entries, b.revisions = map[string]map[string]json.RawMessage{}, map[string]int64{}
	}
	if b.entries[name] == nil {
		b.entries[name] = map[string]json.RawMessage{}
	}
	if value := fields[baselineField]; value != nil {
		b.entries[name][entry] = value
	} else {
		delete(b.entries[name], entry)
	}
	b.revisions[name]++
	return true
}

// BaselineRevision returns a number that changes whenever the connector's baseline does.
func (s *Statuses) BaselineRevision(connector string) int64 {
	s.baselines.mu.RLock()
	defer s.baselines.mu.RUnlock()
	return s.baselines.revisions[connector]
}

// BaselineOwners returns the names of the connectors that have a baseline, deleted ones included, in order.
func (s *Statuses) BaselineOwners() []string {
	s.baselines.mu.RLock()
	defer s.baselines.mu.RUnlock()
	return slices.Sorted(maps.Keys(s.baselines.entries))
}

// Baseline returns the entries of a connector's baseline, by name.
func (s *Statuses) Baseline(connector string) map[string]json.RawMessage {
	s.baselines.mu.RLock()
	defer s.baselines.mu.RUnlock()
	return maps.Clone(s.baselines.entries[connector])
}

// BaselineEntry sets an entry, or removes it if value is nil. An entry's name has no colon.
func (r Report) BaselineEntry(connector, entry string, value any) Report {
	topic, owner := baselineMark+entry, baselineMark+connector
	if value == nil {
		return append(r, newRecord(topicKey(owner, topic), nil))
	}
	return append(r, newRecord(topicKey(owner, topic), map[string]any{
		"topic":       map[string]any{"name": topic, "connector": owner, "task": 0, "discoverTimestamp": 0},
		baselineField: value,
	}))
}
