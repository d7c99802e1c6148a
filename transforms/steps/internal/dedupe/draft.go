package dedupe

import (
	"math"

	"vecsink/record"
)

// A Version is one record of a document.
type Version struct {
	ID Digest
	// Owner names the object in the store. Two documents with one are never duplicates of
	// each other, as deleting the second might delete the first.
	Owner Digest
	// Source names the topic and partition, which one task reads at a time.
	Source       Digest
	Partition    int32
	Offset, Time int64
	// Text is nil for a version that is blank or deleted.
	Text *Fingerprint
	// Unchanged marks a version whose text cannot be read, and which so changes nothing.
	Unchanged bool
}

func (v *Version) owner() uint64 { return order.Uint64(v.Owner[:]) }

// A draft decides a batch in order, on top of a state that it does not change.
type draft struct {
	*state
	Outcome

	changes  map[Digest]*change
	changed  []*change
	ownTexts *index
	released map[slot]bool  // of the state's texts
	ownRanks map[int64]bool // of the claims for this batch's sources
	sources  []Digest
	taken    map[Digest][]*Version // the versions that take a text, by source
}

type change struct {
	history
	last *Version
	text *Fingerprint
	slot slot // in ownTexts
}

func (s *state) draft(batch []Version) *draft {
	d := &draft{
		state: s, Outcome: Outcome{Dropped: make([]bool, len(batch))}, changes: map[Digest]*change{}, ownTexts: newIndex(s.similarity),
		released: map[slot]bool{}, ownRanks: map[int64]bool{}, taken: map[Digest][]*Version{},
	}
	for _, v := range batch {
		if _, listed := d.taken[v.Source]; !listed {
			d.taken[v.Source], d.sources = nil, append(d.sources, v.Source)
			d.ownRanks[d.rank(v.Source)] = true
		}
	}
	for i := range batch {
		d.Dropped[i] = d.decide(&batch[i])
	}
	return d
}

func (d *draft) rank(source Digest) int64 {
	if c, made := d.claims[source]; made {
		return c.rank
	}
	return math.MaxInt64
}

func (d *draft) current(id Digest) (h history, text *Fingerprint, known bool) {
	if c := d.changes[id]; c != nil {
		return c.history, c.text, true
	}
	doc := d.documents[id]
	switch {
	case doc == nil:
		return history{}, nil, false
	case doc.text == 0:
		return doc.history, nil, true
	}
	return doc.history, new(d.texts.fingerprint(doc.text)), true
}

func (d *draft) decide(v *Version) (dropped bool) {
	h, held, known := d.current(v.ID)
	switch {
	case known && h.covers(v):
		return v.Partition == h.partition && h.dropsAt(v.Offset)
	case v.Unchanged:
		return h.dropsAt(h.offset)
	case v.Text == nil && !known:
		return false
	case v.Text == nil, held != nil && d.texts.alike(*held, *v.Text): // an edit keeps its place, whatever else it has come near
	case d.isTaken(v):
		d.change(v, h.with(v, true), nil)
		return true
	default:
		d.taken[v.Source] = append(d.taken[v.Source], v)
	}
	d.change(v, h.with(v, false), v.Text)
	return false
}

func (d *draft) isTaken(v *Version) bool {
	owner, rank := v.owner(), d.rank(v.Source)
	return d.texts.has(*v.Text, func(s slot, h *holder) bool { return h.owner != owner && !d.released[s] }) ||
		d.ownTexts.has(*v.Text, func(_ slot, h *holder) bool { return h.owner != owner }) ||
		d.claimed.has(*v.Text, func(_ slot, h *holder) bool { return h.owner != owner && h.rank < rank && !d.ownRanks[h.rank] })
}

func (d *draft) change(v *Version, h history, text *Fingerprint) {
	c := d.changes[v.ID]
	if c == nil {
		c = new(change)
		d.changes[v.ID], d.changed = c, append(d.changed, c)
		if doc := d.documents[v.ID]; doc != nil {
			d.released[doc.text] = true
		}
	} else if c.slot != 0 {
		d.ownTexts.remove(c.slot)
	}
	*c = (change{history: h, last: v, text: text})
	if text != nil {
		c.slot = d.ownTexts.add(*text, v.owner(), 0)
	}
}

// missingClaims returns the claims that must be in the topic before the verdicts hold.
func (d *draft) missingClaims() (records []record.Message) {
	for _, source := range d.sources {
		missing := false
		for _, v := range d.taken[source] {
			missing = missing || !d.claims[source].texts[v.Text.digest]
		}
		if missing {
			var value []byte
			for _, v := range d.taken[source] {
				value = appendClaim(value, v.owner(), v.Text)
			}
			records = append(records, record.Message{Key: encodeKey(claimKey, source), Value: value})
		}
	}
	return records
}

// records returns the verdicts. They come before the ends of the claims, so that no reader
// ever finds a taken text free. With them go the oldest documents beyond the limit.
func (d *draft) records(limit int) (records []record.Message) {
	excess := len(d.documents) - limit
	for _, c := range d.changed {
		if d.documents[c.last.ID] == nil {
			excess++
		}
	}
	for doc := d.ring.newer; doc != &d.ring && len(records) < min(excess, 2*MaxBatch); doc = doc.newer {
		if d.changes[doc.id] == nil {
			records = append(records, record.Message{Key: encodeKey(documentKey, doc.id)})
		}
	}
	d.Forgotten = len(records)
	for _, c := range d.changed {
		records = append(records, record.Message{Key: encodeKey(documentKey, c.last.ID), Value: encodeDocument(c.last.owner(), c.history, c.text)})
	}
	for _, source := range d.sources {
		if _, made := d.claims[source]; made {
			records = append(records, record.Message{Key: encodeKey(claimKey, source)})
		}
	}
	return records
}
