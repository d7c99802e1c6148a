package rowstore

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// A database is Pebble, set up for data that can be made again: it has no write-ahead log,
// so a crash takes it back to an earlier write.
type database struct{ db *pebble.DB }

// openDatabase calls broken, from any goroutine, if the files cannot be trusted any more.
func openDatabase(dir string, broken func(error)) (database, error) {
	options := &pebble.Options{
		DisableWAL: true, FormatMajorVersion: pebble.FormatValueSeparation, FS: vfs.Default,
		CacheSize: 24 << 20, MemTableSize: 4 << 20, MemTableStopWritesThreshold: 4, MaxOpenFiles: 200, L0StopWritesThreshold: 1000,
		Logger: faultLogger(broken),
		EventListener: &pebble.EventListener{
			BackgroundError: broken,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { broken(info.Details) },
		},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	// Large values lie in files of their own, so that compactions do not copy them.
	options.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{Enabled: true, MinimumSize: 512, MaxBlobReferenceDepth: 100, TargetGarbageRatio: 0.3}
	}
	db, err := pebble.Open(dir, options)
	return database{db}, err
}

// A faultLogger keeps Pebble from ending the process over files that are only a cache.
type faultLogger func(error)

func (faultLogger) Infof(string, ...any)  {}
func (faultLogger) Errorf(string, ...any) {}

func (broken faultLogger) Fatalf(format string, args ...any) { broken(fmt.Errorf(format, args...)) }

// Get returns a copy of the key's value, or nil.
func (d database) Get(key string) ([]byte, error) {
	value, pin, err := d.db.Get([]byte(key))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer pin.Close()
	return append([]byte{}, value...), nil
}

// Write applies the entries whole or not at all.
func (d database) Write(entries ...Entry) error {
	batch := d.db.NewBatch()
	defer batch.Close()
	for _, e := range entries {
		var op *pebble.DeferredBatchOp
		if e.Value == nil {
			op = batch.DeleteDeferred(len(e.Key))
		} else {
			op = batch.SetDeferred(len(e.Key), len(e.Value))
		}
		copy(op.Key, e.Key)
		copy(op.Value, e.Value)
		if err := op.Finish(); err != nil {
			return err
		}
	}
	return batch.Commit(pebble.NoSync)
}

// Scan visits copies of the entries that have the prefix and are not below from, in order, until visit returns false.
func (d database) Scan(prefix, from string, visit func(Entry) bool) error {
	return d.iterate(prefix, func(it *pebble.Iterator) bool { return it.SeekGE([]byte(from)) }, (*pebble.Iterator).Next, visit)
}

// ScanBack is Scan in reverse, for the entries below a key.
func (d database) ScanBack(prefix, below string, visit func(Entry) bool) error {
	return d.iterate(prefix, func(it *pebble.Iterator) bool { return it.SeekLT([]byte(below)) }, (*pebble.Iterator).Prev, visit)
}

func (d database) iterate(prefix string, first, next func(*pebble.Iterator) bool, visit func(Entry) bool) error {
	it, err := d.db.NewIter(&pebble.IterOptions{LowerBound: []byte(prefix), UpperBound: successor(prefix)})
	if err != nil {
		return err
	}
	for valid := first(it); valid; valid = next(it) {
		value, err := it.ValueAndErr()
		if err != nil {
			return errors.Join(err, it.Close())
		}
		if !visit(Entry{string(it.Key()), append([]byte{}, value...)}) {
			break
		}
	}
	return it.Close()
}

// successor returns the least key above all that have the prefix.
func successor(prefix string) []byte {
	key := bytes.Clone([]byte(prefix))
	for i := len(key) - 1; i >= 0; i-- {
		if key[i] < 0xff {
			key[i]++
			return key[:i+1]
		}
	}
	return nil
}
