package baseline

import (
	"context"
	"time"

	"vecsink/internal/source"
)

// A Past is what can be found out about a connector that has no baseline.
type Past struct {
	Settings Settings
	// Offsets are the committed ones.
	Offsets []source.Offset
	// Read says that the connector has read records, and so is taken to have stored them.
	Read bool
	// DeadLetters says that the connector may have written dead letters.
	DeadLetters bool
}

func (p Past) edit() edit {
	changes := checkpointsOf(p.Offsets)
	changes[headEntry] = &entry{Head: &Head{Settings: p.Settings, Stored: p.Read, Adopted: p.Read}}
	if p.Read && p.DeadLetters {
		changes[deadLettersEntry] = &entry{BadRecord: &badRecord{At: time.Now()}}
	}
	return changes
}

// Baseline returns what [Store.Adopt] would record.
func (p Past) Baseline() *Baseline {
	b := &Baseline{Exists: true, digest: p.Settings.digest()}
	for _, e := range p.edit() {
		if e.Head != nil {
			b.Head = *e.Head
		}
		b.add(*e)
	}
	return b
}

// Adopt takes the connector's present state as its baseline, unless it has one.
func (s *Store) Adopt(ctx context.Context, past Past) error {
	b, err := s.Latest(ctx)
	if err != nil || b.Exists {
		return err
	}
	return s.write(ctx, 0, past.edit())
}

func checkpointsOf(offsets []source.Offset) edit {
	changes := edit{}
	for _, o := range offsets {
		name := checkpointEntry(o.Topic, o.Partition)
		changes[name] = nil
		if o.Next != nil {
			changes[name] = &entry{Checkpoint: &source.Checkpoint{Topic: o.Topic, Partition: o.Partition, Next: *o.Next}}
		}
	}
	return changes
}

// Load implements [source.Checkpoints].
func (s *Store) Load(ctx context.Context) ([]source.Checkpoint, error) {
	b, err := s.Latest(ctx)
	if err != nil {
		return nil, err
	}
	return b.Checkpoints, nil
}

// Save implements [source.Checkpoints]. It writes only those that have changed.
func (s *Store) Save(ctx context.Context, checkpoints []source.Checkpoint) error {
	b, changes := s.Get(), edit{}
	for _, c := range checkpoints {
		name := checkpointEntry(c.Topic, c.Partition)
		if old := b.entries[name]; old.Checkpoint == nil || old.Epoch != b.epoch || *old.Checkpoint != c {
			changes[name] = &entry{Checkpoint: &c}
		}
	}
	return s.write(ctx, b.epoch, changes)
}

// Alter records that the user has changed offsets.
func (s *Store) Alter(ctx context.Context, offsets []source.Offset) error {
	b, err := s.Latest(ctx)
	if err != nil {
		return err
	}
	changes := checkpointsOf(offsets)
	for _, o := range offsets { // the user has chosen where to go on
		if b.entry(logChangeEntry(o.Topic)).LogChange != nil {
			changes[logChangeEntry(o.Topic)] = nil
		}
	}
	return s.write(ctx, b.epoch, changes)
}

// Reset records a reset of the offsets, after which any config may run. partial is as in [Former].
func (s *Store) Reset(ctx context.Context, partial bool) error {
	b, err := s.Latest(ctx)
	if err != nil {
		return err
	}
	head := Head{Settings: b.Settings, Used: b.Used, Former: b.Former}
	if b.Stored {
		head.Former = &Former{Epoch: b.epoch, Settings: b.Settings, Topics: b.topics(), Partial: partial}
	}
	// The new epoch voids the other entries at once. Removing them only saves room.
	if err := s.write(ctx, b.epoch+1, edit{headEntry: {Head: &head}}); err != nil {
		return err
	}
	void := edit{}
	for name, e := range b.entries {
		isFormer := e.Sentinel != nil && head.Former != nil && e.Epoch == head.Former.Epoch
		describesStore := e.Unfindable != nil || e.Sharing != nil && e.Sharing.Absent // which a reset does not change
		if e.Head == nil && !isFormer && !describesStore {
			void[name] = nil
		}
	}
	return s.write(ctx, b.epoch+1, void)
}
