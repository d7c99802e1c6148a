package reconcile

import (
	"slices"

	"vecsink/internal/jobs"
)

// A History sums up one document's entries, which come in their sorted order. Its size does not
// grow with the number of versions.
//
// Records are ordered only within a partition. So each partition has a last version of the
// document, and the newest is the one among those with the latest timestamp.
type History struct {
	Address
	// UpToDate says that the digests of the stored objects match the newest version, or one that ties with it.
	// It means nothing unless the index has read the store.
	UpToDate bool

	job *Job

	stored    map[uint32][]digest // by the hash of an object's ID
	storedIDs []string
	inFlight  bool
	// holdsSomeVersion says that the stored objects match any of the versions.
	holdsSomeVersion bool

	current lastVersion // of the partition whose entries are coming
	newest  lastVersion // among the partitions before it
}

// A lastVersion is the state in which one partition leaves the document.
type lastVersion struct {
	*version      // nil if the partition has none
	stored   bool // whether the store holds it
	// storedButForDeadLetters says that the store holds what it would if no version with a dead letter had reached it.
	storedButForDeadLetters bool
}

func (l *lastVersion) hasDeadLetter() bool { return l.version != nil && l.is(flagDeadLetter) }

// HasRecord reports whether any record in the topics accounts for the document.
func (h *History) HasRecord() bool { return h.newest.version != nil }

// HasDeadLetter reports whether the newest version has a dead letter.
func (h *History) HasDeadLetter() bool { return h.newest.hasDeadLetter() }

// reset starts the history of another document.
func (h *History) reset(at Address) {
	const maxReused = 8 // clearing a map that has once been large stays slow
	stored := h.stored
	if stored == nil || len(stored) > maxReused {
		stored = map[uint32][]digest{}
	}
	clear(stored)
	*h = History{Address: at, job: h.job, stored: stored}
}

func (h *History) add(e *entry) error {
	switch e.role {
	case roleStored:
		object := e.digests[0].Object
		if h.stored[object] == nil { // a scan may list an object twice
			h.stored[object] = e.digests
			h.storedIDs = append(h.storedIDs, e.text)
		}
		return nil
	case roleInFlight:
		h.inFlight = true
		return nil
	default:
		return h.addVersion(e)
	}
}

func (h *History) addVersion(e *entry) error {
	if h.current.version != nil && h.current.Partition != e.Partition {
		if err := h.endPartition(); err != nil {
			return err
		}
	}
	previous := h.current
	if previous.version != nil && previous.Offset == e.Offset {
		return nil // a second copy of an expired record's dead letter
	}
	stored := h.storeMatches(e.digests)
	// Nothing is known of what came before a partition's first version, so the store may be right about it.
	rightBefore := previous.version == nil || previous.storedButForDeadLetters
	h.current = lastVersion{version: new(e.version), stored: stored, storedButForDeadLetters: stored || rightBefore && e.is(flagDeadLetter)}
	h.holdsSomeVersion = h.holdsSomeVersion || stored
	return h.supersede(previous.version)
}

// storeMatches reports whether the store holds the expected objects and no others.
func (h *History) storeMatches(expected []digest) bool {
	objects := 0
	for _, want := range expected {
		if !slices.ContainsFunc(h.stored[want.Object], want.matches) {
			return false
		}
		if want.Part == partFields {
			objects++
		}
	}
	return objects == len(h.stored)
}

// endPartition keeps the later of the current partition's version and the newest so far. A dead letter loses a tie.
func (h *History) endPartition() error {
	ended := h.current
	h.current = lastVersion{}
	if ended.version == nil {
		return nil
	}
	if h.newest.version == nil {
		h.newest, h.UpToDate = ended, ended.stored
		return nil
	}
	h.job.Snapshot.noteSharedObject(h.newest.Partition, ended.Partition)
	later, tie := ended.Timestamp > h.newest.Timestamp, ended.Timestamp == h.newest.Timestamp
	if later {
		h.UpToDate = ended.stored
	} else if tie {
		h.UpToDate = h.UpToDate || ended.stored
	}
	loser := ended
	if later || tie && h.newest.hasDeadLetter() {
		loser, h.newest = h.newest, ended
	}
	return h.supersede(loser.version)
}

func (h *History) supersede(v *version) error {
	return h.job.ruleOut(jobs.Superseded, h.Address, v, "its object has a newer version")
}

// finish passes the history to visit after its last entry, unless the document has a record in flight.
func (h *History) finish(visit func(*History) error) error {
	if err := h.endPartition(); err != nil {
		return err
	}
	if !h.inFlight {
		return visit(h)
	}
	h.job.Report.InFlight++
	h.job.Snapshot.changed.Add(h.Hash())
	return h.supersede(h.newest.version)
}
