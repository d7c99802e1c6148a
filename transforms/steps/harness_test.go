package steps_test

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"vecsink/connector"
	"vecsink/converters"
	"vecsink/idstrategy"
	"vecsink/internal/config/configparser"
	"vecsink/internal/delivery"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/record"
	"vecsink/transforms"
	"vecsink/vectorstrategy"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type settings = map[string]string

// chain returns the keys for transforms given as "alias:Class", each followed by its "key=value" pairs.
func chain(parts ...string) settings {
	config := settings{}
	var aliases []string
	for _, part := range parts {
		key, value, isPair := strings.Cut(part, "=")
		if !isPair {
			alias, class, _ := strings.Cut(part, ":")
			aliases, key, value = append(aliases, alias), "type", class
		}
		config["transforms."+aliases[len(aliases)-1]+"."+key] = value
	}
	config["transforms"] = strings.Join(aliases, ",")
	return config
}

// A rig is a real task between a log and a store in memory.
type rig struct {
	t      *testing.T
	broker string
	folder string
	dryRun bool

	backlog [][]record.Message // polls that are at hand from the start

	host    *connector.Host
	polls   chan []record.Message
	done    chan *record.Message
	ended   chan error
	stop    func()
	offsets int64

	mu      sync.Mutex
	objects map[string]record.Value // by key, after "tenant/" if there is one
	writes  []string                // keys, with "-" before a delete's
}

func newRig(t *testing.T) *rig {
	return &rig{t: t, folder: t.TempDir(), objects: map[string]record.Value{}}
}

// file puts a file in the allowed folder in one go, and returns its path.
func (r *rig) file(name, content string) string {
	path := filepath.Join(r.folder, name)
	require.NoError(r.t, os.WriteFile(path+".new", []byte(content), 0o600))
	require.NoError(r.t, os.Rename(path+".new", path))
	return path
}

func (r *rig) compile(configs ...settings) (*pipeline.Plan, error) {
	config := settings{
		"name": "c", "connector.class": "Memory", "topics": "in,in2", "document.id.strategy": "KafkaIdStrategy", "delete.enabled": "true",
		"retry.interval": "0", "key.converter": "String", "value.converter": "Json", "pool.size": "1",
	}
	for _, more := range configs {
		maps.Copy(config, more)
	}
	p := configparser.New(config)
	p.Host.Folders, p.Host.DryRun, p.Host.Kafka = []string{r.folder}, r.dryRun, settings{"bootstrap.servers": r.broker}
	p.Host.Reserved = func(topic string) bool { return topic == "connect-configs" }
	return pipeline.Compile(p, connector.Plugins{
		Sinks:            []connector.Plugin[connector.Sink]{{Class: "Memory", New: func(connector.Config) (connector.Sink, error) { return r, nil }}},
		Converters:       []connector.Plugin[connector.Converter]{converters.JSON, converters.String, converters.ByteArray},
		Transforms:       transforms.All(),
		Predicates:       transforms.Predicates(),
		IDStrategies:     []connector.Plugin[connector.IDStrategy]{idstrategy.None, idstrategy.Key, idstrategy.Field},
		VectorStrategies: []connector.Plugin[connector.VectorStrategy]{vectorstrategy.None},
	}, nil), p.Err()
}

func (r *rig) start(configs ...settings) *rig {
	r.t.Helper()
	plan, err := r.compile(configs...)
	require.NoError(r.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	r.host, r.polls, r.done, r.ended = plan.Host, make(chan []record.Message, 1), make(chan *record.Message, 10_000), make(chan error, 1)
	var running sync.WaitGroup
	running.Go(func() {
		log := slog.New(slog.DiscardHandler)
		r.ended <- delivery.Run(ctx, plan, delivery.Env{
			Source: r, Log: log, Counts: new(delivery.Counts), Stalls: &delivery.Stalls{Log: log, OnChange: func(error) {}}, Redact: func(s string) string { return s },
		})
	})
	r.stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(r.stop)
	return r
}

// messages reads "key value". A key of "-" is none, and a missing value a tombstone.
func (r *rig) messages(lines ...string) []record.Message {
	var messages []record.Message
	for _, line := range lines {
		m := record.Message{Topic: "in", Offset: r.offsets, Timestamp: time.UnixMilli(1_700_000_000_000 + r.offsets)}
		key, value, hasValue := strings.Cut(line, " ")
		if key != "-" {
			m.Key = []byte(key)
		}
		if hasValue {
			m.Value = []byte(value)
		}
		r.offsets++
		messages = append(messages, m)
	}
	return messages
}

// feed returns once the messages are done, or with the error that the task fails with.
func (r *rig) feed(messages []record.Message) error {
	r.polls <- messages
	for {
		select {
		case m := <-r.done:
			if last := &messages[len(messages)-1]; m.Topic == last.Topic && m.Partition == last.Partition && m.Offset == last.Offset {
				return nil
			}
		case err := <-r.ended:
			return err
		case <-time.After(2 * time.Minute):
			return context.DeadlineExceeded
		}
	}
}

func (r *rig) send(lines ...string) []record.Message {
	r.t.Helper()
	messages := r.messages(lines...)
	require.NoError(r.t, r.feed(messages))
	return messages
}

func (r *rig) failure(lines ...string) error { return r.feed(r.messages(lines...)) }

func (r *rig) keys() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.objects))
}

// stored returns an object, or one of its fields, as text.
func (r *rig) stored(key string, field ...string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := r.objects[key]
	for _, name := range field {
		v, _ = v.Lookup(name)
	}
	return v.Text()
}

func (r *rig) Consume(ctx context.Context, handle func(context.Context, source.Assignment) error) error {
	return handle(ctx, r)
}

func (r *rig) Partitions() []source.Offset { return nil }

func (r *rig) Lease() source.Lease { return nil }

func (r *rig) Poll(ctx context.Context) ([]record.Message, error) {
	if len(r.backlog) > 0 {
		messages := r.backlog[0]
		r.backlog = r.backlog[1:]
		return messages, nil
	}
	select {
	case messages := <-r.polls:
		return messages, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *rig) Done(m *record.Message) { r.done <- m }

func (*rig) Open(context.Context) error { return nil }

func (*rig) Close() error { return nil }

func nameOf(doc *connector.Document) string {
	name := doc.Key.Text()
	if doc.Key.IsNull() {
		name = "@" + record.Int(doc.Record.Origin.Offset).Text()
	}
	if doc.Tenant != "" {
		return doc.Tenant + "/" + name
	}
	return name
}

// Prepare sees every change, in the order in which it left the steps.
func (r *rig) Prepare(_ context.Context, doc *connector.Document) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if doc.Delete {
		r.writes = append(r.writes, "-"+nameOf(doc))
	} else {
		r.writes = append(r.writes, nameOf(doc))
	}
	return nil
}

func (r *rig) Write(_ context.Context, batch []*connector.Document) (map[int]error, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, doc := range batch {
		delete(r.objects, nameOf(doc))
		if !doc.Delete {
			r.objects[nameOf(doc)] = record.Struct(doc.Fields).Clone()
		}
	}
	return nil, nil //nolint:nilnil // all are stored
}
