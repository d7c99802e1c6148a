package connector

import (
	"log/slog"
	"sync"
	"sync/atomic"

	"vecsink/record"
)

// A Host is what the worker offers a connector's plugins. A plugin gets it from
// [Config.Host] when it is made, and may keep it.
type Host struct {
	// Connector is the connector's name.
	Connector string
	// Fence makes a sink's connections to its store, and cuts them if the task loses its partitions.
	Fence Fence
	// Embeds says that the connector embeds text. The sink then gets each document as one or more chunks,
	// and must be a [Reader]. Before that it prepares the document once in log order, with dummy values for
	// the chunks' properties and vector. That call declares the schema, and its document is never written.
	Embeds bool

	// The next three are set by the time the plugin is opened.

	// DryRun forbids changes outside the process. A plugin reads what it needs, and
	// remembers for itself what it would have changed.
	DryRun bool
	// Log is the connector's log. It masks the connector's secrets.
	Log *slog.Logger
	// Meters has the connector's counters.
	Meters Meters

	// Few plugins need the rest, which describes the connector's surroundings.

	// Reads reports whether the connector reads the topic.
	Reads func(topic string) bool
	// Reserved reports whether the topic holds the worker's own state, which no plugin may read or write.
	Reserved func(topic string) bool
	// DeadLetterTopic is the connector's, or empty. No plugin may use it for anything else.
	DeadLetterTopic string
	// Deletes says that a tombstone deletes its object.
	Deletes bool
	// Chosen says which settings the user has set explicitly.
	Chosen Choices
	// Folders lists the only folders in which a config may name files.
	Folders []string
	// Identity returns the record's tenant, and the key or field that its ID would come from
	// if no later transform changed it. Each is empty where the record does not tell.
	Identity func(*record.Record) (tenant string, id record.Value)
	// OptionalFields are the fields that a config may name although a record's schema lacks them.
	OptionalFields []string
	// Cluster is the ID of the worker's Kafka cluster, if it has one. It is set by the time the plugin is opened.
	Cluster string
	// Kafka holds the client keys with which the connector produces. It is set by then too.
	Kafka map[string]string
}

// Meters lets a plugin count events, which the worker reports with the connector's metrics.
type Meters interface {
	// Counter returns the counter of that name, such as "version_conflicts". It starts at 0.
	Counter(name string) *atomic.Int64
}

// localMeters are those of a host outside a worker.
type localMeters struct{ counters sync.Map }

func (m *localMeters) Counter(name string) *atomic.Int64 {
	counter, _ := m.counters.LoadOrStore(name, new(atomic.Int64))
	return counter.(*atomic.Int64)
}

// NewHost returns a host for plugins that run outside a worker, as in a test.
func NewHost() *Host {
	none := func(string) bool { return false }
	return &Host{
		Reads: none, Reserved: none, Log: slog.New(slog.DiscardHandler), Meters: new(localMeters),
		Identity: func(*record.Record) (string, record.Value) { return "", record.Value{} },
	}
}
