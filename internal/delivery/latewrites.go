package delivery

import (
	"strings"
	"time"

	"vecsink/internal/source"
)

// uncertainWrites tracks a lane's objects on which an older write may still be applied.
//
// A write that got no answer, as after a timeout, may reach the store later and overwrite a newer
// change. So may any write of an earlier owner that did not hand its partitions over. The lease
// says for how long: the late-write window.
//
// A change to such an object is written at once, and written again when the window is over. That
// second write is a repair. Until then it pins its offset, so a crash meanwhile loses no repair.
type uncertainWrites struct {
	window  time.Duration
	objects map[object]*uncertainObject
	// allUntil is until when every object is uncertain, because of an earlier owner. It is zero once that is over.
	allUntil time.Time
	// inheritedBefore is the timestamp before which a record may have been written by that owner. It is zero without one.
	inheritedBefore time.Time

	// lingerUntil is until when the store may still work on a lingering write of that owner. It is zero
	// once that is over. Until then, firstChanges has the first change of each object whose writes linger.
	lingerUntil  time.Time
	firstChanges map[object]position
	// replaysDiffer says that a record which is read again may give a newer document, as with joins. Then no first change is safe.
	replaysDiffer bool

	nextExpiry time.Time // when the first uncertainty ends; zero if there is none
	lastExpiry time.Time // when the last one ends
	occurred   bool      // whether there has ever been one
}

type uncertainObject struct {
	until time.Time
	// only is the one change that may still be applied, if there is just one. Applying
	// a change twice does no harm, so it needs no repair until a newer one follows.
	only position
	// repairs is in log order. There are several only if the later ones append to the first.
	repairs []*entry
}

func newUncertainWrites(lease source.Lease, writeTimeout time.Duration) *uncertainWrites {
	now := time.Now()
	u := &uncertainWrites{window: lease.Window(), objects: map[object]*uncertainObject{}, lastExpiry: now}
	if inherited := lease.Inherited(); inherited > 0 {
		const clockSkew = time.Minute
		u.allUntil = now.Add(inherited)
		u.inheritedBefore = now.Add(clockSkew)
		u.noteUntil(u.allUntil)
		u.lingerUntil = now.Add(writeTimeout + u.window)
		u.firstChanges = map[object]position{}
	}
	return u
}

// observe is called before each write of an entry. It extends the uncertainty of objects whose writes linger:
// see [connector.Scheduling]. An earlier owner that is frozen, or cut off from the network, leaves its
// connection open, so the store goes on with such a write for up to the write timeout.
//
// That write is of a change that this owner reads again. So an object's first change is safe, as nothing older
// can be in flight, and only later ones need a repair. A stream of new objects is not held up.
func (u *uncertainWrites) observe(e *entry) {
	if u.lingerUntil.IsZero() || !e.Doc.Lingers || e.Doc.Positional {
		return
	}
	if !time.Now().Before(u.lingerUntil) {
		u.lingerUntil, u.firstChanges = time.Time{}, nil
		return
	}
	u.noteUntil(u.lingerUntil)      // The next owner must know, because it does not read the first change again.
	const maxFirstChanges = 100_000 // Beyond this, each change gets a repair.
	first, seen := u.firstChanges[e.object()]
	switch {
	case !seen && !u.replaysDiffer && len(u.firstChanges) < maxFirstChanges:
		key := e.object()
		key.tenant = strings.Clone(key.tenant) // It may point into the poll.
		u.firstChanges[key] = e.position()
	case first != e.position():
		o := u.objects[e.object()]
		if o == nil {
			o = &uncertainObject{}
			u.objects[e.object()] = o
		}
		o.only = position{}
		o.until = latest(o.until, latest(u.lingerUntil, u.allUntil))
	}
}

// noteUntil records that something is uncertain until the given time.
func (u *uncertainWrites) noteUntil(until time.Time) {
	u.occurred = true
	u.nextExpiry = earliest(u.nextExpiry, until)
	u.lastExpiry = latest(u.lastExpiry, until)
}

// add records that a write of the entry got no answer.
func (u *uncertainWrites) add(e *entry, now time.Time) {
	if u.window == 0 {
		return
	}
	o := u.objects[e.object()]
	if o == nil {
		o = &uncertainObject{only: e.position()}
		u.objects[e.object()] = o
	} else if o.only != e.position() {
		o.only = position{}
	}
	o.until = latest(o.until, latest(now.Add(u.window), u.allUntil))
	u.noteUntil(o.until)
}

// covers reports whether an older write may be applied on top of the entry's, as of the last call of expire.
func (u *uncertainWrites) covers(e *entry) bool {
	if u.nextExpiry.IsZero() {
		return false
	}
	o := u.objects[e.object()]
	return !u.allUntil.IsZero() || o != nil && (o.only != e.position() || o.repairs != nil)
}

// mayBeInheritedRepair reports whether an earlier owner may have written the entry, and ended before its repair.
// If the store was down meanwhile, this owner's first write comes after the window, and has to be that repair.
func (u *uncertainWrites) mayBeInheritedRepair(e *entry) bool {
	return !u.inheritedBefore.IsZero() && e.Message.Timestamp.Before(u.inheritedBefore)
}

// addRepair keeps a repair until its object's window is over. It returns the earlier repairs that this one supersedes.
func (u *uncertainWrites) addRepair(repair *entry) (superseded []*entry) {
	o := u.objects[repair.object()]
	if o == nil {
		o = &uncertainObject{until: u.allUntil}
		u.objects[repair.object()] = o
	}
	if !repair.Doc.Append {
		superseded, o.repairs = o.repairs, nil
	}
	o.repairs = append(o.repairs, repair)
	return superseded
}

// expire forgets the objects whose window is over. It returns their repairs, which must be written before any other entry.
func (u *uncertainWrites) expire(now time.Time) (repairs []*entry) {
	if u.nextExpiry.IsZero() || now.Before(u.nextExpiry) {
		return nil
	}
	u.nextExpiry = time.Time{}
	if now.Before(u.allUntil) {
		u.noteUntil(u.allUntil)
	} else {
		u.allUntil = time.Time{}
	}
	for key, o := range u.objects {
		if now.Before(o.until) {
			u.noteUntil(o.until)
		} else {
			repairs = append(repairs, o.repairs...)
			delete(u.objects, key)
		}
	}
	return repairs
}
