package state

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"vecsink/record"
)

// Target is the state that a user has asked for.
type Target string

// The targets.
const (
	Started Target = "STARTED"
	Paused  Target = "PAUSED"
	Stopped Target = "STOPPED"
)

// A Connector is one connector's state in the config topic. Its maps must not be changed.
type Connector struct {
	Name       string
	Config     map[string]string
	Version    int64      // changes when Config does
	Target     Target     // Paused in place of Started during a suspension
	Suspension Suspension // zero if there is none
	// Revision is the offset of Config's record. Unlike Version, it is the same on a worker that began to read after compaction.
	Revision int64
	// TaskConfigs are those last committed, by this cluster or by Java workers before it.
	TaskConfigs []map[string]string
}

// A Suspension keeps a connector's tasks paused while something else writes their objects. It
// expires by itself, as the worker that started it may die.
type Suspension struct {
	Until int64  // in Unix milliseconds
	Asked Target // what the user has asked for
}

// Asked returns the target that the user has asked for, whatever suspension there is.
func (c Connector) Asked() Target { return cmp.Or(c.Suspension.Asked, c.Target) }

// A Restart asks the owners of a connector's work items to start them again.
type Restart struct {
	IncludeTasks bool `json:"include-tasks"`
	OnlyFailed   bool `json:"only-failed"`
	// Task, if set, is the only work item meant. Java workers do not know this field.
	Task *int `json:"task,omitempty"`
}

// Covers reports whether the restart is meant for a work item of its connector.
func (r Restart) Covers(u WorkItem, failed bool) bool {
	if r.Task != nil {
		return u.Task == *r.Task
	}
	return (u.Task == NoTask || r.IncludeTasks) && (failed || !r.OnlyFailed)
}

// Commands receives the records that are commands rather than state. Those written before the
// store was opened are ignored. The functions must not block.
type Commands struct {
	Restart  func(connector string, r Restart)
	LogLevel func(logger, level string)
}

// The config topic's keys.
const (
	connectorPrefix = "connector-"
	taskPrefix      = "task-"
	commitPrefix    = "commit-"
	targetPrefix    = "target-state-"
	restartPrefix   = "restart-connector-"
	loggerPrefix    = "logger-cluster-"
)

// configValue has the fields of all the config topic's values.
type configValue struct {
	Properties     properties `json:"properties,omitempty"`
	Tasks          *int       `json:"tasks,omitempty"`
	State          Target     `json:"state,omitempty"`
	StateV2        Target     `json:"state.v2,omitempty"`
	Level          string     `json:"level,omitempty"`
	SuspendedUntil int64      `json:"held.until,omitempty"` // Java workers ignore it
}

// properties leaves out the nulls that Java workers store, so that such a key has its default.
type properties map[string]string

func (p *properties) UnmarshalJSON(data []byte) error {
	var values map[string]*string
	if err := json.Unmarshal(data, &values); err != nil || values == nil {
		return err
	}
	*p = make(properties, len(values))
	for key, value := range values {
		if value != nil {
			(*p)[key] = *value
		}
	}
	return nil
}

// Configs is the config topic.
type Configs struct {
	topicLog

	lock    *lock
	lease   time.Duration       // the lease of an edit's first ticket
	editing *semaphore.Weighted // held during an edit of this worker's
	voided  chan struct{}       // signals a void record: one that arrived after its ticket had ended

	mu          sync.RWMutex
	commands    Commands
	offset      int64
	connectors  map[string]Connector
	targets     map[string]Target                    // may come before their connector
	suspensions map[string]int64                     // may come before their connector too
	pending     map[string]map[int]map[string]string // task configs before their commit
	overwritten map[string]bool                      // connectors whose last record is void, until their state is written again
}

func newConfigs(at Location) *Configs {
	c := &Configs{
		lock: newLock(), lease: firstLease, editing: semaphore.NewWeighted(1), voided: make(chan struct{}, 1),
		offset: -1, connectors: map[string]Connector{}, targets: map[string]Target{}, suspensions: map[string]int64{},
		pending: map[string]map[int]map[string]string{}, overwritten: map[string]bool{},
	}
	c.topicLog = topicLog{at, &follower{Kafka: at.Kafka, Topic: at.Topic, SinglePartition: true, Apply: func(m record.Message) {
		if !c.lock.apply(m) && c.admit(m) {
			c.apply(string(m.Key), m.Value, m.Offset)
			at.Changed()
		}
	}}}
	return c
}

// OpenConfigs creates the topic if need be, and returns once it has been read.
func OpenConfigs(ctx context.Context, at Location, commands Commands) (*Configs, error) {
	c := newConfigs(at)
	if err := c.Open(ctx); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.commands = commands
	return c, nil
}

func (c *Configs) apply(key string, raw []byte, offset int64) {
	var value struct {
		configValue
		Restart
	}
	if raw != nil {
		if err := json.Unmarshal(raw, &value); err != nil {
			c.Log.Warn("skipping a config record that is not in Connect's format", "key", key, "offset", offset)
			return
		}
	}
	c.mu.Lock()
	c.offset = offset
	c.applyState(key, raw == nil, value.configValue)
	commands := c.commands
	c.mu.Unlock()

	if name, ok := strings.CutPrefix(key, restartPrefix); ok && raw != nil && commands.Restart != nil {
		commands.Restart(name, value.Restart)
	}
	if logger, ok := strings.CutPrefix(key, loggerPrefix); ok && raw != nil && commands.LogLevel != nil {
		commands.LogLevel(logger, value.Level)
	}
}

func (c *Configs) applyState(key string, tombstone bool, value configValue) {
	if name, ok := strings.CutPrefix(key, connectorPrefix); ok {
		known, exists := c.connectors[name]
		switch {
		case tombstone:
			delete(c.connectors, name)
			delete(c.pending, name)
		case value.Properties != nil && (!exists || !maps.Equal(known.Config, value.Properties)):
			c.connectors[name] = Connector{Name: name, Config: value.Properties, Version: c.offset, Revision: c.offset, TaskConfigs: known.TaskConfigs}
		case value.Properties != nil:
			known.Revision = c.offset
			c.connectors[name] = known
		}
	} else if name, ok := strings.CutPrefix(key, targetPrefix); ok {
		c.targets[name] = value.StateV2
		if value.StateV2 == "" {
			c.targets[name] = value.State
		}
		if tombstone {
			delete(c.targets, name)
		}
		delete(c.suspensions, name)
		if left := time.Until(time.UnixMilli(value.SuspendedUntil)); left > 0 {
			c.suspensions[name] = value.SuspendedUntil
			time.AfterFunc(left+time.Second, c.Changed)
		}
	} else if task, ok := strings.CutPrefix(key, taskPrefix); ok {
		if item, ok := parseTask(task); ok && !tombstone {
			if c.pending[item.Connector] == nil {
				c.pending[item.Connector] = map[int]map[string]string{}
			}
			c.pending[item.Connector][item.Task] = value.Properties
		}
	} else if name, ok := strings.CutPrefix(key, commitPrefix); ok && value.Tasks != nil {
		c.commit(name, *value.Tasks)
	}
}

func (c *Configs) commit(name string, count int) {
	defer delete(c.pending, name)
	known, exists := c.connectors[name]
	if !exists {
		return
	}
	known.TaskConfigs = nil
	for task := range count {
		config, ok := c.pending[name][task]
		if !ok {
			known.TaskConfigs = nil
			break
		}
		known.TaskConfigs = append(known.TaskConfigs, config)
	}
	c.connectors[name] = known
}

// Get returns one connector.
func (c *Configs) Get(name string) (Connector, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	known, ok := c.connectors[name]
	return c.withTarget(known), ok
}

// All returns every connector, and the offset of the last record that went into them.
func (c *Configs) All() (map[string]Connector, int64) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	all := make(map[string]Connector, len(c.connectors))
	for name, known := range c.connectors {
		all[name] = c.withTarget(known)
	}
	return all, c.offset
}

func (c *Configs) withTarget(known Connector) Connector {
	known.Target = c.targets[known.Name]
	if known.Target != Paused && known.Target != Stopped {
		known.Target = Started
	}
	if until := c.suspensions[known.Name]; time.Now().UnixMilli() < until {
		known.Suspension = (Suspension{until, known.Target})
		if known.Target == Started {
			known.Target = Paused
		}
	}
	return known
}

// A Change is a list of config records, for [Configs.Edit] to write in order.
type Change []record.Message

// Config sets a connector's config.
func (ch Change) Config(name string, config map[string]string) Change {
	return append(ch, newRecord(connectorPrefix+name, configValue{Properties: config}))
}

// Tasks replaces a connector's task configs.
func (ch Change) Tasks(name string, configs []map[string]string) Change {
	for task, config := range configs {
		ch = append(ch, newRecord(taskPrefix+WorkItem{name, task}.String(), configValue{Properties: config}))
	}
	return append(ch, newRecord(commitPrefix+name, configValue{Tasks: new(len(configs))}))
}

// Target sets a connector's target. Older Java workers read a stop as a pause.
func (ch Change) Target(name string, target Target) Change {
	return ch.SuspendedTarget(name, target, 0)
}

// SuspendedTarget is Target with the tasks paused until that time, in Unix milliseconds, at the latest.
func (ch Change) SuspendedTarget(name string, target Target, until int64) Change {
	value := configValue{State: target, StateV2: target, SuspendedUntil: until}
	if target == Stopped {
		value.State = Paused
	}
	return append(ch, newRecord(targetPrefix+name, value))
}

// Delete removes a connector. Its task records stay: Java workers log an error for a tombstone of one.
func (ch Change) Delete(name string) Change {
	return append(ch, newRecord(connectorPrefix+name, nil), newRecord(targetPrefix+name, nil))
}

// Restart requests a restart.
func (ch Change) Restart(name string, r Restart) Change {
	return append(ch, newRecord(restartPrefix+name, r))
}

// LogLevel tells every worker to set a logger's level.
func (ch Change) LogLevel(logger, level string) Change {
	return append(ch, newRecord(loggerPrefix+logger, configValue{Level: level}))
}
