package task

import (
	"time"

	"vecsink/internal/source"
)

// doubts are a lane's objects on which an older write may still land: one that got no answer, or
// any of an owner that did not hand over in good order.
//
// A change to such an object is written at once, and again as a repair when the window is over.
// Until then the ledger holds the offsets back, so a crash meanwhile loses no repair.
type doubts struct {
	window   time.Duration
	all      time.Time // until when every object is in doubt; zero once that is over
	replayed time.Time // records from before it may have been written by an owner in doubt; zero if none was
	objects  map[object]*doubt
	next     time.Time // no doubt ends before it; zero if there is none
	last     time.Time // none ends after it
	arose    bool      // whether there has been any
}

type doubt struct {
	until time.Time
	// The one change that may land, if there is only one. That needs no repair until a newer follows.
	only place
	kept []*entry // in log order; those after the first build on what is before them
}

// A place names a message. The zero value names none.
type place struct {
	partition
	offset int64
}

func (e *entry) place() place {
	return place{e.partition(), e.message.Offset}
}

func newDoubts(lease source.Lease) *doubts {
	d := &doubts{window: lease.Window(), objects: map[object]*doubt{}, last: time.Now()}
	if inherited := lease.Inherited(); inherited > 0 {
		d.all = d.last.Add(inherited)
		const clockSkew = time.Minute
		d.replayed = d.last.Add(clockSkew)
		d.note(d.all)
	}
	return d
}

func (d *doubts) note(until time.Time) {
	d.arose = true
	if d.next.IsZero() || until.Before(d.next) {
		d.next = until
	}
	if until.After(d.last) {
		d.last = until
	}
}

// add notes that a write of the entry was given up on.
func (d *doubts) add(e *entry, now time.Time) {
	if d.window == 0 {
		return
	}
	o := d.objects[e.object()]
	if o == nil {
		o = &doubt{only: e.place()}
		d.objects[e.object()] = o
	} else if o.only != e.place() {
		o.only = place{}
	}
	o.until = now.Add(d.window)
	if o.until.Before(d.all) {
		o.until = d.all
	}
	d.note(o.until)
}

// covers reports whether an older write may land on top of the entry's, as of the last call of due.
func (d *doubts) covers(e *entry) bool {
	if d.next.IsZero() {
		return false
	}
	o := d.objects[e.object()]
	return !d.all.IsZero() || o != nil && (o.only != e.place() || o.kept != nil)
}

// replays reports whether an earlier owner may have written the entry, and owed its repair. If the
// store was away meanwhile, this write comes after the window, and is that repair.
func (d *doubts) replays(e *entry) bool {
	return !d.replayed.IsZero() && e.message.Timestamp.Before(d.replayed)
}

// keep takes the repair for a covered entry, and returns those that it makes needless.
func (d *doubts) keep(e *entry) (needless []*entry) {
	o := d.objects[e.object()]
	if o == nil {
		o = &doubt{until: d.all}
		d.objects[e.object()] = o
	}
	if !e.doc.Append {
		needless, o.kept = o.kept, nil
	}
	o.kept = append(o.kept, e)
	return needless
}

// due ends the doubts whose time is over, and returns the entries to write again, before any other.
func (d *doubts) due(now time.Time) (again []*entry) {
	if d.next.IsZero() || now.Before(d.next) {
		return nil
	}
	d.next = (time.Time{})
	if now.Before(d.all) {
		d.note(d.all)
	} else {
		d.all = time.Time{}
	}
	for key, o := range d.objects {
		if now.Before(o.until) {
			d.note(o.until)
		} else {
			again = append(again, o.kept...)
			delete(d.objects, key)
		}
	}
	return again
}

// soleLease is that of a source with one reader, whose store applies nothing late.
type soleLease struct{}

func (soleLease) Held() bool               { return true }
func (soleLease) Window() time.Duration    { return 0 }
func (soleLease) Inherited() time.Duration { return 0 }
func (soleLease) HandOver(time.Time)       {}
