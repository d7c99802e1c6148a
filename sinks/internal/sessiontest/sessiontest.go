// Package sessiontest takes messages through a whole connector config into a sink, without a worker.
package sessiontest

import (
	"context"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/builtin"
	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/pipeline"
	"vecsink/record"
)

// Topic is the one that connectors read unless their config names others.
const Topic = "input"

// Keys are connector settings.
type Keys = map[string]string

// A Connector is a sink with the stages before it.
type Connector struct {
	*pipeline.Session
	t      *testing.T
	offset int64
}

// Compile returns the plan of the layered keys and its faults. The topic "state" is reserved.
func Compile(layers ...Keys) (*pipeline.Plan, error) {
	config := Keys{"name": "test", "topics": Topic}
	for _, layer := range layers {
		maps.Copy(config, layer)
	}
	p := configparser.New(config)
	p.Host.Reserved = func(topic string) bool { return topic == "state" }
	plan := pipeline.Compile(p, builtin.Plugins(), Keys{"key.converter": "StringConverter", "value.converter": "JsonConverter"})
	return plan, p.Err()
}

// Open starts a connector that produces with the client keys in kafka, which may be nil.
func Open(t *testing.T, kafka Keys, layers ...Keys) *Connector {
	t.Helper()
	plan, err := Compile(layers...)
	require.NoError(t, err)
	plan.Host.Kafka = kafka
	session, err := plan.Open(t.Context())
	require.NoError(t, err)
	t.Cleanup(session.Close)
	return &Connector{Session: session, t: t}
}

// KV returns a message. An empty key is none, and an empty value makes a tombstone.
func KV(key, value string) (m record.Message) {
	if key != "" {
		m.Key = []byte(key)
	}
	if value != "" {
		m.Value = []byte(value)
	}
	return m
}

// Timeout is the deadline of each call.
const Timeout = 2 * time.Minute

// Try writes the messages as one batch, and returns the errors of the bad records by index.
func (c *Connector) Try(messages ...record.Message) (map[int]error, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), Timeout)
	defer cancel()
	for i := range messages {
		messages[i].Topic, messages[i].Offset = Topic, c.offset
		c.offset++
	}
	results, err := c.Documents(ctx, messages)
	if err != nil {
		return nil, err
	}
	bad := map[int]error{}
	var docs []*connector.Document
	var indexes []int
	for i, result := range results {
		if result.Err != nil {
			bad[i] = result.Err
		} else if result.Doc != nil {
			docs = append(docs, result.Doc)
			indexes = append(indexes, i)
		}
	}
	refused, err := c.Write(ctx, docs)
	for i, refusal := range refused {
		require.Equal(c.t, connector.BadRecord, connector.ClassOf(refusal, connector.Transient), "%v", refusal)
		bad[indexes[i]] = refusal
	}
	return bad, err
}

// Store writes messages that must all be stored.
func (c *Connector) Store(messages ...record.Message) {
	c.t.Helper()
	bad, err := c.Try(messages...)
	require.NoError(c.t, err)
	require.Empty(c.t, bad)
}

// Refuse writes a message that must be a bad record, and returns why it is.
func (c *Connector) Refuse(message record.Message) error {
	c.t.Helper()
	bad, err := c.Try(message)
	require.NoError(c.t, err)
	require.Len(c.t, bad, 1, "%s was taken", message.Value)
	return bad[0]
}

// Fail writes messages whose whole batch must fail with an error of that class.
func (c *Connector) Fail(class connector.Class, messages ...record.Message) error {
	c.t.Helper()
	_, err := c.Try(messages...)
	require.Error(c.t, err)
	require.Equal(c.t, class, connector.ClassOf(err, connector.Transient), "%v", err)
	return err
}
