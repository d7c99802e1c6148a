// Package newest keeps an old record from overwriting a newer one that came through another partition.
//
// Kafka orders records only within a partition. When a key moves, as when partitions are added, its
// old partition may still be behind after its new one has been stored. Between partitions the later
// timestamp wins. Within one, log order does, whatever the timestamps say.
package newest

import (
	"hash/maphash"
	"runtime"
	"sync"

	"vecsink/record"
)

// A Version is where and when a record was written. It takes 63 bits: milliseconds, and below them a partition.
type Version uint64

const (
	partitionBits = 18
	partitionMask = 1<<partitionBits - 1
	maxMillis     = 1<<(63-partitionBits) - 1
)

var seed = maphash.MakeSeed()

// VersionOf returns the message's version. That is 0 for one that is in no partition, such as a delete that a
// truncate stands for, which is always written and outdates nothing.
func VersionOf(m *record.Message) Version {
	if m.Partition < 0 {
		return 0
	}
	millis := min(max(0, m.Timestamp.UnixMilli()), maxMillis)
	partition := maphash.String(seed, m.Topic) + uint64(m.Partition) // two of one topic never share a number
	return Version(uint64(millis)<<partitionBits | partition&partitionMask)
}

func (v Version) millis() uint64 { return uint64(v) >> partitionBits }

func (v Version) isFromOtherPartition(than Version) bool { return (v^than)&partitionMask != 0 }

// Outdates reports whether v must stay although other comes after it. A record without a timestamp is never outdated.
func (v Version) Outdates(other Version) bool {
	return v.isFromOtherPartition(other) && v.millis() > other.millis() && other.millis() > 0
}

// A Change is one write of an object.
type Change struct {
	Object  uint64 // a hash of all that names it
	Version Version
	Verdict Verdict
}

// A Verdict says what to do with a change.
type Verdict uint8

// The verdicts.
const (
	// Write means that the object is the caller's until Release.
	Write Verdict = iota
	// Outdated means that the store has a newer version.
	Outdated
	// Busy means that another task is writing the object; claim it again when that is done.
	Busy
)

const (
	ways = 8
	// A table takes up to 4 MiB, and up to 32 MiB once it has met an object in two partitions.
	firstBuckets, usualBuckets, maxBuckets = 1 << 5, 1 << 15, 1 << 18

	claimed Version = 1 << 63
)

type slot struct {
	object  uint64  // 0 if the slot is free
	version Version // the last that was stored, or 0; with the bit claimed during a write
}

type bucket [ways]slot

// A Table remembers the stored versions of one connector's objects, for all its tasks in the process. When it is full it
// forgets those with the oldest timestamps, which the fewest records can still precede. The zero value is ready.
type Table struct {
	mu       sync.Mutex
	buckets  []bucket      // a power of two of them
	keysMove bool          // whether an object has been met in two partitions
	released chan struct{} // if not nil, closed by the next Release

	free    func()          // gives the buckets' memory back
	cleanup runtime.Cleanup // calls free once the table is unreachable
	touched uint64          // written only so that the compiler keeps prefetch's reads
}

// Claim sets the verdict of each change. No two may be of one object. If any is Busy, retry is closed when it is worth claiming again.
func (t *Table) Claim(changes []Change) (retry <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.buckets == nil {
		t.resize(firstBuckets)
	}
	t.prefetch(changes)
	for i := range changes {
		c := &changes[i]
		s := t.place(c.Object)
		if s == nil || s.version&claimed != 0 {
			if t.released == nil {
				t.released = make(chan struct{})
			}
			c.Verdict, retry = Busy, t.released
			continue
		}
		t.keysMove = t.keysMove || s.version != 0 && c.Version != 0 && s.version.isFromOtherPartition(c.Version)
		if s.version.Outdates(c.Version) {
			c.Verdict = Outdated
			continue
		}
		c.Verdict = Write
		s.version |= claimed
	}
	return retry
}

// Release ends the claims that have the verdict Write. stored says, by index, which of those the store has taken.
func (t *Table) Release(changes []Change, stored func(i int) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prefetch(changes)
	for i, c := range changes {
		if c.Verdict != Write {
			continue
		}
		s := t.place(c.Object) // a claimed slot is never given away
		s.version &^= claimed
		if stored(i) {
			s.version = c.Version
		}
	}
	if t.released != nil {
		close(t.released)
		t.released = nil
	}
}

// prefetch reads the changes' buckets into the processor's cache. Nearly every bucket is a cache miss.
// No branch in this loop depends on what it reads, so the misses overlap. Within [Table.place] they cannot.
func (t *Table) prefetch(changes []Change) {
	var sum uint64
	for i := range changes {
		b := t.bucketOf(changes[i].Object)
		sum += b[0].object + b[ways-1].object
	}
	t.touched = sum
}

// place returns the object's slot, and gives it one if need be. It returns nil if all that it could have are claimed.
func (t *Table) place(object uint64) *slot {
	object = max(object, 1)
	for {
		b := t.bucketOf(object)
		oldest := &b[0]
		for i := range b {
			s := &b[i]
			if s.object == object {
				return s
			}
			if s.object == 0 { // slots fill in order and are never freed, so the object is in none after it
				s.object = object
				return s
			}
			if s.version < oldest.version {
				oldest = s
			}
		}
		switch {
		case len(t.buckets) < usualBuckets, t.keysMove && len(t.buckets) < maxBuckets:
			t.resize(2 * len(t.buckets))
		case oldest.version&claimed != 0:
			return nil
		default:
			*oldest = slot{object: object}
			return oldest
		}
	}
}

func (t *Table) bucketOf(object uint64) *bucket {
	return &t.buckets[object&uint64(len(t.buckets)-1)]
}

// resize moves the slots to a larger table. Doubling splits each bucket in two, so every slot finds room.
func (t *Table) resize(count int) {
	old := t.buckets
	if old != nil {
		t.cleanup.Stop()
		defer t.free()
	}
	t.buckets, t.free = allocate(count)
	t.cleanup = runtime.AddCleanup(t, func(free func()) { free() }, t.free)
	for i := range old {
		for _, s := range old[i] {
			if s.object != 0 {
				*t.place(s.object) = s
			}
		}
	}
}
