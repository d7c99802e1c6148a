// Package names finds the entries of a list in text, and keeps the list up to date with its
// file or topic.
package names

import (
	"slices"

	"vecsink/transforms/steps/internal/words"
)

// A Matcher holds every beginning of every phrase in one hash table. A search makes one
// lookup for each word of the text, and one more for each word that continues a phrase.
type Matcher struct {
	rules Rules
	nodes map[uint64]node
	// starts has a bit set for each word that has ever begun a phrase. It fits the
	// processor's cache, so most words of a text never reach the table.
	starts [1 << 16]uint64
	words  []words.Token // scratch space of Add and Remove
}

func (m *Matcher) start(word words.Token) (bits *uint64, bit uint64) {
	return &m.starts[word.Hash>>6%uint64(len(m.starts))], 1 << (word.Hash % 64)
}

// A node is a run of words.
type node struct {
	names, aliases *binding // the entries that it stands for
	longer         int32    // the number of phrases that continue it
}

type binding struct {
	entry *Entry
	next  *binding
}

// NewMatcher returns an empty matcher.
func NewMatcher(rules Rules) *Matcher { return &Matcher{rules: rules, nodes: map[uint64]node{}} }

// extend returns the hash of phrase[:i+1] from that of phrase[:i].
func extend(hash uint64, phrase []words.Token, i int) uint64 {
	if i == 1 && phrase[0].Sign && phrase[1].Spaced { // ". Net" is not ".Net"
		hash++
	}
	return words.Chain(hash, phrase[i].Hash)
}

// Add makes the entry findable. It must not change afterwards.
func (m *Matcher) Add(e *Entry) {
	m.change(e, 1, func(list **binding) { *list = &binding{e, *list} })
}

// Remove undoes Add.
func (m *Matcher) Remove(e *Entry) {
	m.change(e, -1, func(list **binding) {
		for (*list).entry != e {
			list = &(*list).next
		}
		*list = (*list).next
	})
}

func (m *Matcher) change(e *Entry, by int32, bind func(**binding)) {
	var done []uint64
	for p, phrase := range e.phrases() {
		m.words = words.Append(m.words[:0], phrase, !m.rules.CaseSensitive)
		var hashes [maxWords]uint64
		var whole uint64
		for i := range m.words {
			whole = extend(whole, m.words, i)
			hashes[i] = whole
		}
		if slices.Contains(done, whole) {
			continue
		}
		done = append(done, whole)
		bits, bit := m.start(m.words[0])
		*bits |= bit
		for i, hash := range hashes[:len(m.words)] {
			n := m.nodes[hash]
			switch {
			case i < len(m.words)-1:
				n.longer += by
			case p == 0:
				bind(&n.names)
			default:
				bind(&n.aliases)
			}
			if n == (node{}) {
				delete(m.nodes, hash)
			} else {
				m.nodes[hash] = n
			}
		}
	}
}

// A Search gathers what the texts of one record mention. It can be reset and used again.
type Search struct {
	// Found holds each entry once, in the order of first mention.
	Found []*Entry

	seen    map[identity]bool
	words   []words.Token
	matches []match
	longest []*match
	taken   []bool
}

type match struct {
	node
	from, to int // words
	length   int32
	chosen   bool
}

// Reset forgets what was found.
func (s *Search) Reset() {
	s.Found = s.Found[:0]
	clear(s.seen)
}

// Find adds what the text mentions to s. Of phrases that overlap, the longest counts, and of
// those the first. Searches may overlap each other, but not Add or Remove.
func (m *Matcher) Find(s *Search, text string) {
	s.words, s.matches = words.Append(s.words[:0], text, !m.rules.CaseSensitive), s.matches[:0]
	for from, word := range s.words {
		if bits, bit := m.start(word); *bits&bit == 0 {
			continue
		}
		hash, length, rest := uint64(0), int32(0), s.words[from:]
		for i := range rest {
			hash, length = extend(hash, rest, i), length+rest[i].Length
			n := m.nodes[hash]
			if n.names != nil || n.aliases != nil {
				s.matches = append(s.matches, match{node: n, from: from, to: from + i + 1, length: length})
			}
			if n.longer == 0 {
				break
			}
		}
	}
	s.choose()
	for _, found := range s.matches {
		if found.chosen {
			m.report(s, found.node)
		}
	}
}

func (s *Search) choose() {
	s.longest = s.longest[:0]
	for i := range s.matches {
		s.longest = append(s.longest, &s.matches[i])
	}
	slices.SortFunc(s.longest, func(a, b *match) int {
		if a.length == b.length {
			return a.from - b.from
		}
		return int(b.length - a.length)
	})
	s.taken = append(s.taken[:0], make([]bool, len(s.words))...)
	for _, m := range s.longest {
		span := s.taken[m.from:m.to]
		m.chosen = !slices.Contains(span, true)
		if m.chosen {
			for i := range span {
				span[i] = true
			}
		}
	}
}

func (m *Matcher) report(s *Search, n node) {
	if !m.rules.Entities {
		start := len(s.Found)
		for _, list := range []*binding{n.names, n.aliases} {
			for b := list; b != nil; b = b.next {
				s.add(b.entry)
			}
		}
		// The order of the bindings depends on the list's history, which workers need not share.
		slices.SortFunc(s.Found[start:], compareEntries)
		return
	}
	// A name beats an alias. A phrase that fits two entities matches neither.
	list := n.names
	if list == nil {
		list = n.aliases
	}
	for b := list.next; b != nil; b = b.next {
		if b.entry.identity() != list.entry.identity() {
			return
		}
	}
	s.add(list.entry)
}

func (s *Search) add(e *Entry) {
	if s.seen == nil {
		s.seen = map[identity]bool{}
	}
	if id := e.identity(); !s.seen[id] {
		s.seen[id], s.Found = true, append(s.Found, e)
	}
}
