package state

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"vecsink/internal/metrics"
	"vecsink/record"
)

// The states that a Status reports.
const (
	Unassigned   = "UNASSIGNED"
	Running      = "RUNNING"
	Failed       = "FAILED"
	Restarting   = "RESTARTING"
	StatePaused  = string(Paused)
	StateStopped = string(Stopped)
)

// A Status is how a work item is doing.
type Status struct {
	State    string `json:"state"`
	WorkerID string `json:"worker_id"`
	Version  string `json:"version,omitempty"` // of the code that runs the work item
	Trace    string `json:"trace,omitempty"`
}

// The status topic's keys.
const (
	connectorStatusPrefix = "status-connector-"
	taskStatusPrefix      = "status-task-"
	topicStatusPrefix     = "status-topic-"
	topicStatusSeparator  = ":connector-"
)

// Statuses is the status topic. The last record for a key counts, whoever wrote it. A
// work item's owner writes its status again whenever the topic shows another.
type Statuses struct {
	topicLog

	mu     sync.RWMutex
	items  map[WorkItem]Status
	topics map[string]map[string]bool  // the topics that each connector has read from
	traces map[string]metrics.Incident // each connector's latest error, even if it has recovered

	exchange  exchange
	baselines baselines
}

// OpenStatuses creates the topic if need be, and returns once it has been read.
func OpenStatuses(ctx context.Context, at Location) (*Statuses, error) {
	s := &Statuses{items: map[WorkItem]Status{}, topics: map[string]map[string]bool{}, traces: map[string]metrics.Incident{}}
	s.topicLog = topicLog{at, &follower{Kafka: at.Kafka, Topic: at.Topic, Apply: func(m record.Message) {
		if !s.exchange.apply(m) && !s.baselines.apply(m) {
			s.apply(string(m.Key), m.Value, m.Timestamp)
			at.Changed()
		}
	}}}
	if err := s.Open(ctx); err != nil {
		return nil, err
	}
	s.exchange.open()
	return s, nil
}

func (s *Statuses) apply(key string, raw []byte, written time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if rest, ok := strings.CutPrefix(key, topicStatusPrefix); ok {
		topic, name, _ := strings.Cut(rest, topicStatusSeparator)
		if s.topics[name] == nil {
			s.topics[name] = map[string]bool{}
		}
		s.topics[name][topic] = true
		if raw == nil {
			delete(s.topics[name], topic)
			if len(s.topics[name]) == 0 {
				delete(s.topics, name)
			}
		}
		return
	}
	name, known := strings.CutPrefix(key, connectorStatusPrefix)
	item := WorkItem{name, NoTask}
	if task, ok := strings.CutPrefix(key, taskStatusPrefix); ok {
		item, known = parseTask(task)
	}
	var status Status
	switch {
	case !known:
	case raw == nil:
		delete(s.items, item)
		if item.Task == NoTask {
			delete(s.traces, item.Connector)
		}
	case json.Unmarshal(raw, &status) == nil:
		s.items[item] = status
		if status.Trace != "" && !written.Before(s.traces[item.Connector].At) {
			s.traces[item.Connector] = metrics.Incident{Message: status.Trace, At: written}
		}
	}
}

// LastTrace returns the latest trace of the connector or any of its tasks, even if the error has since cleared.
func (s *Statuses) LastTrace(name string) (metrics.Incident, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	trace, ok := s.traces[name]
	return trace, ok
}

// Get returns a work item's status.
func (s *Statuses) Get(u WorkItem) (Status, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	status, ok := s.items[u]
	return status, ok
}

// WorkItems returns the work items that have a status.
func (s *Statuses) WorkItems() []WorkItem {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.items))
}

// Topics returns the topics that the connector has read from, in order.
func (s *Statuses) Topics(connector string) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Sorted(maps.Keys(s.topics[connector]))
}

// HasTopic reports whether the connector is known to have read from the topic.
func (s *Statuses) HasTopic(connector, topic string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.topics[connector][topic]
}

// A Report is a list of status records.
type Report []record.Message

// Write returns once the store holds the report.
func (s *Statuses) Write(ctx context.Context, report Report) error {
	if len(report) == 0 {
		return nil
	}
	return s.follower.Write(ctx, report)
}

func statusKey(u WorkItem) string {
	if u.Task == NoTask {
		return connectorStatusPrefix + u.String()
	}
	return taskStatusPrefix + u.String()
}

// Status sets a work item's status.
func (r Report) Status(u WorkItem, status Status) Report {
	// Java workers hold back their own status while one of a later generation stands.
	// Theirs may start again from 1, so ours never claims to be later.
	value := map[string]any{"state": status.State, "trace": nil, "worker_id": status.WorkerID, "generation": 0, "version": status.Version}
	if status.Trace != "" {
		value["trace"] = status.Trace
	}
	return append(r, newRecord(statusKey(u), value))
}

// Forget removes a work item's status.
func (r Report) Forget(u WorkItem) Report { return append(r, newRecord(statusKey(u), nil)) }

func topicKey(connector, topic string) string {
	return topicStatusPrefix + topic + topicStatusSeparator + connector
}

// Topic records that a task has read from the topic.
func (r Report) Topic(u WorkItem, topic string) Report {
	return append(r, newRecord(topicKey(u.Connector, topic), map[string]any{"topic": map[string]any{
		"name": topic, "connector": u.Connector, "task": u.Task, "discoverTimestamp": time.Now().UnixMilli(),
	}}))
}

// ForgetTopics removes topics from those that the connector has read from.
func (r Report) ForgetTopics(connector string, topics []string) Report {
	for _, topic := range topics {
		r = append(r, newRecord(topicKey(connector, topic), nil))
	}
	return r
}
