package rowstore

import (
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
		// The memtables count against the cache. Smaller ones would cost more in compactions than they save in memory.
		CacheSize: 56 << 20, MemTableSize: 16 << 20, MemTableStopWritesThreshold: 2, MaxOpenFiles: 200, L0StopWritesThreshold: 1000,
		Logger: faultLogger(broken),
		EventListener: &pebble.EventListener{
			BackgroundError: broken,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { broken(info.Details) },
		},
	}
	// Compression would cost more CPU than all else that a row needs.
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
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
	return copyOf(value), nil
}

// Write applies the entries in order. It is not atomic.
func (d database) Write(entries ...Entry) error {
	for len(entries) > 0 {
		count, err := d.writeBatch(entries)
		if err != nil {
			return err
		}
		entries = entries[count:]
	}
	return nil
}

// writeBatch applies the first of the entries, and returns how many. Pebble reuses the buffers of small batches only.
func (d database) writeBatch(entries []Entry) (count int, _ error) {
	const batchBytes = 256 << 10
	batch := d.db.NewBatch()
	defer batch.Close()
	for ; count < len(entries) && batch.Len() < batchBytes; count++ {
		e := entries[count]
		var op *pebble.DeferredBatchOp
		if e.Value == nil {
			op = batch.DeleteDeferred(len(e.Key))
		} else {
			op = batch.SetDeferred(len(e.Key), len(e.Value))
		}
		copy(op.Key, e.Key)
		copy(op.Value, e.Value)
		if err := op.Finish(); err != nil {
			return 0, err
		}
	}
	return count, batch.Commit(pebble.NoSync)
}

// Scan visits copies of the entries that have the prefix and are not below from, in order, until visit returns false.
func (d database) Scan(prefix, from string, visit func(Entry) bool) error {
	first := func(it *pebble.Iterator) bool { return it.SeekGE([]byte(from)) }
	if from == "" {
		first = (*pebble.Iterator).First
	}
	return d.iterate(prefix, first, (*pebble.Iterator).Next, visit)
}

// Page returns up to limit of the entries that Scan would visit.
func (d database) Page(prefix, from string, limit int) (page []Entry, _ error) {
	err := d.Scan(prefix, from, func(e Entry) bool {
		page = append(page, e)
		return len(page) < limit
	})
	return page, err
}

// ScanBack is Scan in reverse, for the entries below a key.
func (d database) ScanBack(prefix, below string, visit func(Entry) bool) error {
	return d.iterate(prefix, func(it *pebble.Iterator) bool { return it.SeekLT([]byte(below)) }, (*pebble.Iterator).Prev, visit)
}

// iterate never gives Pebble an empty key to seek to, as that panics under the race detector.
func (d database) iterate(prefix string, first, next func(*pebble.Iterator) bool, visit func(Entry) bool) error {
	var bounds pebble.IterOptions
	if prefix != "" {
		bounds.LowerBound, bounds.UpperBound = []byte(prefix), successor(prefix)
	}
	it, err := d.db.NewIter(&bounds)
	if err != nil {
		return err
	}
	for valid := first(it); valid; valid = next(it) {
		value, err := it.ValueAndErr()
		if err != nil {
			return errors.Join(err, it.Close())
		}
		if !visit(Entry{Key: string(it.Key()), Value: copyOf(value)}) {
			break
		}
	}
	return it.Close()
}

// copyOf never returns nil, which would mean that there is no value.
func copyOf(value []byte) []byte { return append([]byte{}, value...) }

// successor returns the least key above all that have the prefix, or nil if there is none.
func successor(prefix string) []byte {
	key := []byte(prefix)
	for i := len(key) - 1; i >= 0; i-- {
		if key[i] < 0xff {
			key[i]++
			return key[:i+1]
		}
	}
	return nil
}
