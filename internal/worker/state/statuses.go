package state

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"vecsink/connector"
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

// A Status is how a unit is doing.
type Status struct {
	State    string `json:"state"`
	WorkerID string `json:"worker_id"`
	Version  string `json:"version,omitempty"` // of the code that runs the unit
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
// unit's owner writes its status again whenever the topic shows another.
type Statuses struct {
	topicLog

	mu     sync.RWMutex
	units  map[Unit]Status
	topics map[string]map[string]bool    // the topics that each connector has read from
	traces map[string]connector.Incident // each connector's latest error, even if it has recovered

	exchange  exchange
	baselines baselines
}

// OpenStatuses creates the topic if need be, and returns once it has been read.
func OpenStatuses(ctx context.Context, at Location) (*Statuses, error) {
	s := &Statuses{units: map[Unit]Status{}, topics: map[string]map[string]bool{}, traces: map[string]connector.Incident{}}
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
	unit := Unit{name, NoTask}
	if task, ok := strings.CutPrefix(key, taskStatusPrefix); ok {
		unit, known = parseTask(task)
	}
	var status Status
	switch {
	case !known:
	case raw == nil:
		delete(s.units, unit)
		if unit.Task == NoTask {
			delete(s.traces, unit.Connector)
		}
	case json.Unmarshal(raw, &status) == nil:
		s.units[unit] = status
		if status.Trace != "" && !written.Before(s.traces[unit.Connector].At) {
			s.traces[unit.Connector] = connector.Incident{Message: status.Trace, At: written}
		}
	}
}

// LastTrace returns the latest trace of the connector or any of its tasks, even if the error has since cleared.
func (s *Statuses) LastTrace(name string) (connector.Incident, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	trace, ok := s.traces[name]
	return trace, ok
}

// Get returns a unit's status.
func (s *Statuses) Get(u Unit) (Status, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	status, ok := s.units[u]
	return status, ok
}

// Units returns the units that have a status.
func (s *Statuses) Units() []Unit {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.units))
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

func statusKey(u Unit) string {
	if u.Task == NoTask {
		return connectorStatusPrefix + u.String()
	}
	return taskStatusPrefix + u.String()
}

// Status sets a unit's status.
func (r Report) Status(u Unit, status Status) Report {
	// Java workers hold back their own status while one of a later generation stands.
	// Theirs may start again from 1, so ours never claims to be later.
	value := map[string]any{"state": status.State, "trace": nil, "worker_id": status.WorkerID, "generation": 0, "version": status.Version}
	if status.Trace != "" {
		value["trace"] = status.Trace
	}
	return append(r, newRecord(statusKey(u), value))
}

// Forget removes a unit's status.
func (r Report) Forget(u Unit) Report { return append(r, newRecord(statusKey(u), nil)) }

func topicKey(connector, topic string) string {
	return topicStatusPrefix + topic + topicStatusSeparator + connector
}

// Topic records that a task has read from the topic.
func (r Report) Topic(u Unit, topic string) Report {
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
