// Package baseline keeps the durable record of what a connector has stored, with which settings and
// up to which offsets, and checks configs and stores against it.
//
// The record is a set of entries, so that tasks on several workers write it without a lock. Like the
// offsets it outlives its connector, and starts over when they are reset.
package baseline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"vecsink/connector"
	"vecsink/internal/source"
	"vecsink/internal/worker/state"
)

// version is that of the entries' format. Fields may be added without raising it.
const version = 1

// An entry is one record in Kafka. Exactly one of its pointers is set.
type entry struct {
	Version int `json:"version"`
	// Epoch counts the resets of the offsets before the entry was written.
	Epoch      int                `json:"epoch"`
	Head       *Head              `json:"head,omitempty"`
	Sentinel   *Sentinel          `json:"sentinel,omitempty"`
	Checkpoint *source.Checkpoint `json:"checkpoint,omitempty"`
	BadRecord  *badRecord         `json:"bad_record,omitempty"`
	LogChange  *logChange         `json:"log_change,omitempty"`
	Partitions *partitionCount    `json:"partitions,omitempty"`
	Move       *Move              `json:"move,omitempty"`
	ConfigFix  *configFix         `json:"config_fix,omitempty"`
	Sharing    *sharing           `json:"sharing,omitempty"`
	Purge      *purge             `json:"purge,omitempty"`
	// Unfindable names a collection in which searches miss objects.
	Unfindable *string `json:"unfindable,omitempty"`
}

// A Head says how the stored objects were made.
type Head struct {
	// Stored says that the connector has stored an object since its last reset. Until then, any config may replace Settings.
	Stored   bool     `json:"stored"`
	Settings Settings `json:"settings"`
	// Adopted says that the objects are older than the baseline, and no sentinel has been picked from them yet.
	Adopted bool `json:"adopted,omitempty"`
	// Used lists the latest codes that have been accepted, as each works once.
	Used []string `json:"used,omitempty"`
	// Former describes the objects from before the last reset, which a collection may still hold.
	Former *Former `json:"former,omitempty"`
}

// Former describes the objects that the connector stored before its offsets were reset.
type Former struct {
	Epoch    int      `json:"epoch"`
	Settings Settings `json:"settings"`
	Topics   []string `json:"topics"`
	// Partial says that some of the objects' records will not be read again.
	Partial bool `json:"partial,omitempty"`
}

// A Sentinel is an object that the connector has stored and not deleted. A few of them tell whether
// a collection is still the one that was filled, in any store that can read an object back.
type Sentinel struct {
	Collection string `json:"collection"`
	Tenant     string `json:"tenant,omitempty"`
	ID         string `json:"id"`
	// Topic is where its record was read, and Routed the topic that transforms gave that record.
	Topic  string    `json:"topic"`
	Routed string    `json:"routed"`
	At     time.Time `json:"at"`
	// Store is the digest of the addresses at which the object was stored.
	Store string `json:"store,omitempty"`
	// Positional says that the object's ID was made from its record's position, so no other record changes it.
	Positional bool `json:"positional,omitempty"`
	// Lost is set once its collection was found to have lost its objects. It is the code that accepts the loss.
	Lost string `json:"lost,omitempty"`
}

// A badRecord is the last time that the connector failed at a bad record, or wrote a dead letter.
type badRecord struct {
	At time.Time `json:"at"`
	// Under is the digest of the settings that failed. It is empty for a dead letter, which still
	// needs fixing after the settings have changed.
	Under string `json:"under,omitempty"`
}

// A Baseline is the record as it was at one time. It must not be changed.
type Baseline struct {
	Head
	// Exists is false for a connector that has never run, or last ran without keeping a baseline.
	Exists      bool
	Checkpoints []source.Checkpoint

	epoch      int
	purges     []purge
	digest     string                // of Settings
	sentinels  map[string][]Sentinel // by collection, newest first
	former     map[string][]Sentinel // likewise, for Former
	badRecords []badRecord
	logChanges []logChange
	moves      []Move
	entries    map[string]entry
	err        error // why it cannot be read
}

func parse(raw map[string]json.RawMessage) *Baseline {
	b := &Baseline{sentinels: map[string][]Sentinel{}, former: map[string][]Sentinel{}, entries: map[string]entry{}}
	for name, text := range raw {
		var e entry
		err := json.Unmarshal(text, &e)
		if err != nil || e.Version != version {
			b.err = connector.Fatal.Mark(fmt.Errorf("the record of what the connector has stored is in format %d, and this worker reads format %d; upgrade the worker", e.Version, version))
			continue
		}
		b.entries[name] = e
	}
	if e := b.entries[headEntry]; e.Head != nil {
		b.Head, b.Exists, b.epoch, b.digest = *e.Head, true, e.Epoch, e.Head.Settings.digest()
	}
	for _, e := range b.entries {
		b.add(e)
	}
	for _, byCollection := range []map[string][]Sentinel{b.sentinels, b.former} {
		for _, sentinels := range byCollection {
			slices.SortFunc(sentinels, func(x, y Sentinel) int { return cmp.Or(y.At.Compare(x.At), cmp.Compare(x.ID, y.ID)) })
		}
	}
	// A task that starts slowly can write its first head over that of one that has stored objects.
	b.Stored = b.Stored || b.Exists && len(b.sentinels) > 0
	return b
}

func (b *Baseline) add(e entry) {
	switch {
	case e.Sentinel != nil && b.Former != nil && e.Epoch == b.Former.Epoch:
		b.former[e.Sentinel.Collection] = append(b.former[e.Sentinel.Collection], *e.Sentinel)
	case e.Epoch != b.epoch:
	case e.Sentinel != nil:
		b.sentinels[e.Sentinel.Collection] = append(b.sentinels[e.Sentinel.Collection], *e.Sentinel)
	case e.Checkpoint != nil:
		b.Checkpoints = append(b.Checkpoints, *e.Checkpoint)
	case e.BadRecord != nil:
		b.badRecords = append(b.badRecords, *e.BadRecord)
	case e.LogChange != nil:
		b.logChanges = append(b.logChanges, *e.LogChange)
	case e.Purge != nil:
		b.purges = append(b.purges, *e.Purge)
	case e.Move != nil:
		b.moves = append(b.moves, *e.Move)
	}
}

// entry returns the entry of that name, or the zero entry if there is none since the last reset.
func (b *Baseline) entry(name string) entry {
	if e := b.entries[name]; e.Epoch == b.epoch {
		return e
	}
	return entry{}
}

// topics returns the topics that the connector is known to have read or routed to, in order.
func (b *Baseline) topics() []string {
	var topics []string
	for _, c := range b.Checkpoints {
		topics = append(topics, c.Topic)
	}
	for _, sentinels := range b.sentinels {
		for _, w := range sentinels {
			topics = append(topics, w.Routed)
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// A Topic is where baselines are kept. [state.Statuses] is one.
type Topic interface {
	Sync(ctx context.Context) error
	Write(ctx context.Context, report state.Report) error
	Baseline(connector string) map[string]json.RawMessage
	BaselineRevision(connector string) int64
	BaselineOwners() []string
}

// A Store reads and writes one connector's baseline. It may be used from several goroutines.
type Store struct {
	catalog   *Catalog
	topic     Topic
	connector string

	mu       sync.Mutex
	revision int64
	parsed   *Baseline
}

// Open returns the store of the connector with that name. It does no I/O.
func Open(topic Topic, name string) *Store { return NewCatalog(topic).Of(name) }

// A Catalog holds every connector's Store, so that a worker parses each baseline once for all its users.
type Catalog struct {
	topic  Topic
	stores sync.Map // *Store, by connector
}

// NewCatalog returns the catalog of the baselines in the topic. It does no I/O.
func NewCatalog(topic Topic) *Catalog { return &Catalog{topic: topic} }

// Of returns the store of the connector with that name.
func (c *Catalog) Of(name string) *Store {
	store, known := c.stores.Load(name)
	if !known {
		store, _ = c.stores.LoadOrStore(name, &Store{catalog: c, topic: c.topic, connector: name})
	}
	return store.(*Store)
}

// Get returns the baseline as this worker last saw it.
func (s *Store) Get() *Baseline {
	s.mu.Lock()
	defer s.mu.Unlock()
	if revision := s.topic.BaselineRevision(s.connector); s.parsed == nil || revision != s.revision {
		s.revision, s.parsed = revision, parse(s.topic.Baseline(s.connector))
	}
	return s.parsed
}

// Latest returns the baseline with every write that was complete when it was called.
func (s *Store) Latest(ctx context.Context) (*Baseline, error) {
	if err := s.topic.Sync(ctx); err != nil {
		return nil, err
	}
	b := s.Get()
	return b, b.err
}

// The names of entries. The others are named after their object or partition.
const (
	headEntry        = "head"
	failureEntry     = "failure"
	deadLettersEntry = "dead-letters"
)

func (w Sentinel) entryName() string { return "sentinel." + digest(w.Collection, w.Tenant, w.ID) }

func checkpointEntry(topic string, partition int32) string {
	return fmt.Sprintf("checkpoint.%s.%d", topic, partition)
}

// An edit holds entries to write, by name. Nil removes one.
type edit map[string]*entry

func (e edit) remember(sentinels ...Sentinel) {
	for _, w := range sentinels {
		e[w.entryName()] = &entry{Sentinel: &w}
	}
}

func (e edit) forget(sentinels ...Sentinel) {
	for _, w := range sentinels {
		e[w.entryName()] = nil
	}
}

// write returns once Get shows the edit. Its entries are not written atomically.
func (s *Store) write(ctx context.Context, epoch int, changes edit) error {
	var report state.Report
	for name, e := range changes {
		if e == nil {
			report = report.BaselineEntry(s.connector, name, nil)
			continue
		}
		e.Version, e.Epoch = version, epoch
		report = report.BaselineEntry(s.connector, name, e)
	}
	if err := s.topic.Write(ctx, report); err != nil {
		return fmt.Errorf("recording what the connector has stored: %w", err)
	}
	return nil
}

func digest(parts ...string) string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(hash[:12])
}
