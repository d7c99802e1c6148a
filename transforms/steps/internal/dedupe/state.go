package dedupe

import (
	"fmt"

	"vecsink/record"
)

// A state is what the state topic holds.
type state struct {
	similarity float64

	documents map[Digest]*document
	ring      document // the head of a circular list in order of writing; ring.newer is the oldest document
	texts     *index   // of the documents that are kept

	claims  map[Digest]claim // by source partition
	claimed *index
}

type document struct {
	history
	id           Digest
	text         slot // 0 for one that is dropped, deleted or blank
	older, newer *document
}

// A claim lists the texts that a task is about to keep. Of two on one text, the lower rank wins.
type claim struct {
	rank  int64 // its offset in the state topic
	texts map[Digest]bool
	slots []slot
}

func newState(similarity float64) *state {
	s := &state{
		similarity: similarity, documents: map[Digest]*document{}, texts: newIndex(similarity),
		claims: map[Digest]claim{}, claimed: newIndex(similarity),
	}
	s.ring.older, s.ring.newer = &s.ring, &s.ring
	return s
}

func (s *state) apply(m record.Message) error {
	kind, id, err := decodeKey(m.Key)
	switch {
	case err != nil:
	case kind == documentKey:
		err = s.applyDocument(id, m.Value)
	default:
		err = s.applyClaim(id, m.Offset, m.Value)
	}
	if err != nil {
		return fmt.Errorf("cannot read offset %d of the state topic %s: %w", m.Offset, m.Topic, err)
	}
	return nil
}

func (s *state) applyDocument(id Digest, value []byte) error {
	if old := s.documents[id]; old != nil {
		if old.text != 0 {
			s.texts.remove(old.text)
		}
		old.older.newer, old.newer.older = old.newer, old.older
		delete(s.documents, id)
	}
	if value == nil {
		return nil
	}
	d := decoder{rest: value}
	owner, h, text := d.uint64(), d.history(), d.fingerprint()
	if err := d.end(); err != nil {
		return err
	}
	doc := &document{history: h, id: id, older: s.ring.older, newer: &s.ring}
	if text != nil {
		doc.text = s.texts.add(*text, owner, 0)
	}
	s.documents[id], doc.older.newer, s.ring.older = doc, doc, doc
	return nil
}

func (s *state) applyClaim(source Digest, offset int64, value []byte) error {
	for _, old := range s.claims[source].slots {
		s.claimed.remove(old)
	}
	delete(s.claims, source)
	if value == nil {
		return nil
	}
	c, d := claim{rank: offset, texts: map[Digest]bool{}}, decoder{rest: value}
	for len(d.rest) > 0 {
		if owner, text := d.uint64(), d.fingerprint(); text != nil {
			c.texts[text.digest], c.slots = true, append(c.slots, s.claimed.add(*text, owner, offset))
		}
	}
	s.claims[source] = c
	return d.end()
}
