// Package jobstest gives a job a connector whose topics, dead letters and store are in memory.
// Its records pass through the real pipeline. No task runs: a test says what was stored and committed.
package jobstest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"vecsink/connector"
	"vecsink/converters"
	"vecsink/idstrategy"
	"vecsink/internal/config/configparser"
	"vecsink/internal/jobs"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/record"
	"vecsink/transforms"
	"vecsink/vectorstrategy"
)

// Name is that of the connector, of its topic and of its collection.
const Name = "items"

// Secret is the text that a session masks.
const Secret = "hunter2"

// A Connector implements [jobs.Connector], and try's Compiler. It is for one goroutine.
type Connector struct {
	Config      map[string]string
	Topics      *Log
	DeadLetters *Log
	Store       *Store

	// OnSuspend is called just before the tasks count as suspended. It may be nil.
	OnSuspend func()
	// Reconfigured makes Unchanged fail.
	Reconfigured bool

	// Suspended says whether the tasks are suspended now, and Suspensions how often they were.
	Suspended   bool
	Suspensions int
	// Verified holds the spans of the last NoteVerified.
	Verified []source.Span
	// AllFound says whether NoteAllFound was called.
	AllFound bool
}

// New returns a connector that takes IDs from keys, deletes on tombstones and has a dead letter topic.
func New() *Connector {
	return &Connector{
		Config: map[string]string{
			"name": Name, "topics": Name, "connector.class": "Memory", "collection.mapping": Name,
			"key.converter": "StringConverter", "value.converter": "JsonConverter",
			"document.id.strategy": "KafkaIdStrategy", "delete.enabled": "true",
			"errors.tolerance": "all", "errors.deadletterqueue.topic.name": "dead",
		},
		Topics:      NewLog(),
		DeadLetters: NewLog(),
		Store:       &Store{Values: map[string]string{}, Unindexed: map[string]bool{}},
	}
}

// Upsert returns a record of partition 0 that gives the key's object the value.
func Upsert(key, value string) record.Message {
	return record.Message{Topic: Name, Key: []byte(key), Value: fmt.Appendf(nil, `{"v": %q}`, value)}
}

// Tombstone returns a record of partition 0 that deletes the key's object.
func Tombstone(key string) record.Message { return record.Message{Topic: Name, Key: []byte(key)} }

// Unparsable returns a record of partition 0 that the converter refuses.
func Unparsable(key string) record.Message {
	return record.Message{Topic: Name, Key: []byte(key), Value: []byte("{broken")}
}

// In returns the record for another partition.
func In(partition int32, m record.Message) record.Message {
	m.Partition = partition
	return m
}

// Commit appends a record and commits it, and leaves the store as it is.
func (c *Connector) Commit(m record.Message) record.Message {
	m = c.Topics.Append(m)
	c.Topics.Commit(m)
	return m
}

// Deliver appends an upsert, stores it and commits it, as a task would.
func (c *Connector) Deliver(key, value string) record.Message {
	c.Store.Values[key] = value
	return c.Commit(Upsert(key, value))
}

// DeadLetter appends a copy of the record to the dead letter topic. With a cause, it has Connect's context headers.
func (c *Connector) DeadLetter(m record.Message, cause string) {
	deadLetter := record.Message{Topic: "dead", Key: m.Key, Value: m.Value, Timestamp: m.Timestamp, Headers: m.Headers}
	if cause != "" {
		for name, value := range map[string]string{
			"topic": m.Topic, "partition": strconv.Itoa(int(m.Partition)), "offset": strconv.FormatInt(m.Offset, 10),
			"stage": "TASK_PUT", "exception.message": cause,
		} {
			deadLetter.Headers = append(deadLetter.Headers, record.Header{Key: "__connect.errors." + name, Value: record.Bytes([]byte(value))})
		}
	}
	c.DeadLetters.Append(deadLetter)
}

func (c *Connector) OpenDryRun(ctx context.Context) (*jobs.Session, error) {
	return c.Try(ctx, c.Config)
}

func (c *Connector) Try(ctx context.Context, config map[string]string) (*jobs.Session, error) {
	return c.open(ctx, config, func() error { return connector.Fatal.Mark(errors.New("a dry run wrote")) })
}

// OpenWriter returns a session whose writes fail unless the tasks are suspended.
func (c *Connector) OpenWriter(ctx context.Context) (*jobs.Session, error) {
	return c.open(ctx, c.Config, func() error {
		if !c.Suspended {
			return connector.Fatal.Mark(errors.New("a job wrote while the tasks were running"))
		}
		return nil
	})
}

func (c *Connector) compile(config map[string]string, mayWrite func() error) (*pipeline.Plan, error) {
	p := configparser.New(config)
	plan := pipeline.Compile(p, connector.Plugins{
		Sinks: []connector.Plugin[connector.Sink]{{
			Class: "Memory", New: func(connector.Config) (connector.Sink, error) { return sink{c.Store, mayWrite}, nil },
		}},
		Converters:       []connector.Plugin[connector.Converter]{converters.JSON, converters.String},
		Transforms:       transforms.All(),
		Predicates:       transforms.Predicates(),
		IDStrategies:     []connector.Plugin[connector.IDStrategy]{idstrategy.Key},
		VectorStrategies: []connector.Plugin[connector.VectorStrategy]{vectorstrategy.None},
	}, nil)
	return plan, p.Err()
}

func (c *Connector) open(ctx context.Context, config map[string]string, mayWrite func() error) (*jobs.Session, error) {
	plan, err := c.compile(config, mayWrite)
	if err != nil {
		return nil, err
	}
	plugins, err := plan.Open(ctx)
	if err != nil {
		return nil, err
	}
	session := &jobs.Session{Session: plugins, Masker: masker{}, Client: c.Topics, Close: plugins.Close}
	if plan.DeadLetterTopic != "" {
		session.DeadLetters = c.DeadLetters
	}
	return session, nil
}

// Converters returns the config's classes as they are spelled, so a config may name one that the connector lacks.
func (c *Connector) Converters(config map[string]string) (map[connector.Part]string, error) {
	return map[connector.Part]string{connector.KeyPart: config["key.converter"], connector.ValuePart: config["value.converter"]}, nil
}

func (c *Connector) Warnings(map[string]string) []string { return nil }

func (c *Connector) Unchanged(context.Context) error {
	if c.Reconfigured {
		return errors.New("the config changed")
	}
	return nil
}

func (c *Connector) NoteVerified(_ context.Context, spans []source.Span) error {
	c.Verified = spans
	return nil
}

func (c *Connector) NoteAllFound(context.Context) error {
	c.AllFound = true
	return nil
}

func (c *Connector) Suspend(context.Context, source.Offsets) (jobs.Suspension, error) {
	if c.OnSuspend != nil {
		c.OnSuspend()
	}
	c.Suspended = true
	c.Suspensions++
	return suspension{c, time.Now().Add(time.Minute)}, nil
}

type suspension struct {
	c        *Connector
	deadline time.Time
}

func (s suspension) Deadline() time.Time             { return s.deadline }
func (s suspension) Check(ctx context.Context) error { return s.c.Unchanged(ctx) }

func (s suspension) Release(context.Context) error {
	s.c.Suspended = false
	return nil
}

type masker struct{}

func (masker) Mask(text string) string       { return strings.ReplaceAll(text, Secret, "[hidden]") }
func (m masker) MaskData(text string) string { return m.Mask(text) }

func (m masker) Redact(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(m.Mask(err.Error()))
}

// An Observer keeps what a job tells it.
type Observer struct {
	Findings []jobs.Finding
	// Steps holds the last progress of each step, by its name.
	Steps map[string]jobs.Progress
	// OnStep is called when a step begins. It may be nil.
	OnStep func(step string)
}

func (o *Observer) Progress(p jobs.Progress) {
	if o.Steps == nil {
		o.Steps = map[string]jobs.Progress{}
	}
	if _, begun := o.Steps[p.Step]; !begun && o.OnStep != nil {
		o.OnStep(p.Step)
	}
	o.Steps[p.Step] = p
}

func (o *Observer) Found(f jobs.Finding) error {
	o.Findings = append(o.Findings, f)
	return nil
}

// Kinds returns each finding's kind by its object's ID or, if it has none, by its dead letter's position.
// The kind of a repaired finding ends in " repaired", and several kinds for one name are joined by commas.
func (o *Observer) Kinds() map[string]string {
	kinds := map[string]string{}
	for _, f := range o.Findings {
		name := cmp.Or(f.ID, f.DeadLetter)
		if kinds[name] != "" {
			kinds[name] += ","
		}
		kinds[name] += f.Kind
		if f.Repaired {
			kinds[name] += " repaired"
		}
	}
	return kinds
}
