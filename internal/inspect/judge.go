package inspect

import (
	"context"
	"slices"
)

// A history folds one object's entries, which come in their sorted order. Its size does not
// grow with the number of versions.
type history struct {
	stored   map[uint32][]mark // by object
	ids      []string
	inFlight bool
	older    bool // whether the store holds some version

	// Kafka orders records only within a partition, so each has a line. The one with the latest timestamp is right.
	line, newest line
	held         bool // whether the store holds such a line; two may tie
	// moved gets the logs of two lines.
	moved func(a, b int64)

	// superseded gets each version that turns out not to be needed.
	superseded func(*version)
}

// A line is where one partition leaves the object.
type line struct {
	last *version // nil for no line
	held bool     // whether the store holds it
	// excused says that the store holds what it would if no version with a dead letter had reached it.
	excused bool
}

func (l *line) lettered() bool { return l.last != nil && l.last.is(flagLettered) }

func (h *history) add(e *entry) {
	switch e.Role {
	case roleStored:
		if object := e.marks[0].Object; h.stored[object] == nil {
			h.stored[object], h.ids = e.marks, append(h.ids, e.text)
		}
	case roleInFlight:
		h.inFlight = true
	default:
		h.addVersion(e)
	}
}

func (h *history) addVersion(e *entry) {
	if h.line.last != nil && h.line.last.Log != e.Log {
		h.endLine()
	}
	l := &h.line
	switch {
	case l.last == nil:
		l.excused = true // nothing is known of what came before
	case l.last.Offset == e.Offset:
		return // a second copy of an expired record's letter
	default:
		h.superseded(l.last)
	}
	l.last, l.held = new(e.version), h.holds(e.marks)
	l.excused = l.held || l.excused && e.is(flagLettered)
	h.older = h.older || l.held
}

func (h *history) holds(marks []mark) bool {
	objects := 0
	for _, want := range marks {
		if !slices.ContainsFunc(h.stored[want.Object], want.fits) {
			return false
		}
		if want.Part == partFields {
			objects++
		}
	}
	return objects == len(h.stored)
}

// endLine keeps the line with the later timestamp. A dead letter loses a tie.
func (h *history) endLine() {
	loser := h.line
	if loser.last == nil {
		return
	}
	if h.newest.last != nil {
		h.moved(h.newest.last.Log, loser.last.Log)
	}
	switch {
	case h.newest.last == nil || loser.last.Time > h.newest.last.Time:
		h.held = loser.held
	case loser.last.Time == h.newest.last.Time:
		h.held = h.held || loser.held
	}
	if h.newest.last == nil || loser.last.Time > h.newest.last.Time || loser.last.Time == h.newest.last.Time && h.newest.lettered() {
		h.newest, loser = loser, h.newest
	}
	if loser.last != nil {
		h.superseded(loser.last)
	}
	h.line = line{}
}

// noteMove takes two logs that have records of one object.
func (r *run) noteMove(a, b int64) {
	if r.logs[a].Topic == r.logs[b].Topic {
		r.logs[a].sharesKeys, r.logs[b].sharesKeys = true, true
	}
}

// judge reports what the entries alone can tell, and notes the suspects.
func (r *run) judge(ctx context.Context) (err error) {
	r.begin("Comparing", 0)
	var at address
	superseded := func(v *version) {
		if err == nil {
			err = r.reportLetter(Superseded, at, v, "its object has a newer version")
		}
	}
	h := history{stored: map[uint32][]mark{}, superseded: superseded, moved: r.noteMove}
	end := func() {
		h.endLine()
		if at != "" && err == nil {
			if failure := r.judgeObject(at, &h); err == nil {
				err = failure
			}
		}
		if len(h.stored) > 8 { // clearing a large map would stay slow
			h.stored = map[uint32][]mark{}
		}
		clear(h.stored)
		h = history{stored: h.stored, superseded: superseded, moved: r.noteMove}
	}
	if err := r.byObject.Drain(func(key, value []byte) error {
		if next, _ := cutText(key); string(next) != string(at) {
			end()
			at = address(next)
			r.advance(1)
		}
		h.add(new(readEntry(value)))
		if err != nil {
			return err
		}
		return ctx.Err()
	}); err != nil {
		return err
	}
	end()
	return err
}

func (r *run) judgeObject(at address, h *history) error {
	l := &h.newest
	switch {
	case h.inFlight:
		r.InFlight++
		r.touched.add(hash(string(at)))
		if l.last != nil {
			h.superseded(l.last)
		}
		return nil
	case r.replay && !l.lettered(), !r.replay && h.held:
		return nil
	case l.last == nil && !r.unattributed:
		r.foreign.add(hash(string(at)))
		return r.report(r.finding(Unattributed, at, nil, ""))
	default:
		return r.addSuspect(&suspect{At: []byte(at), Last: l.last, Stored: h.ids, Older: h.older, Excused: l.excused && l.lettered()})
	}
}
