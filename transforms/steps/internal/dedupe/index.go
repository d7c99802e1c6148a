package dedupe

import "vecsink/transforms/steps/internal/words"

// An index finds similar fingerprints by locality-sensitive hashing. It cuts each sketch into bands, and
// compares only those that have a whole band in common. The digest is band 0.
//
// It holds no pointers for the collector to follow, and grows by pages, so never by a copy.
type index struct {
	bands    int
	bandSize int
	agreeing int

	holders  pages[holder]
	sketches pages[sketch]
	links    pages[link] // bands for each slot
	heads    []slot      // bands for each bucket
	free     []slot
	used     slot
}

// A slot is a fingerprint's place, from 1.
type slot int32

type holder struct {
	digest   Digest
	owner    uint64 // fingerprints with one owner are never duplicates of each other
	rank     int64
	sketched bool
	live     bool
}

type link struct{ previous, next slot }

const (
	pageSize     = 512
	shortestBand = 4
)

type pages[T any] []*[pageSize]T

func (p pages[T]) at(i int) *T { return &p[i/pageSize][i%pageSize] }

func (p *pages[T]) reach(count int) {
	for len(*p)*pageSize < count {
		*p = append(*p, new([pageSize]T))
	}
}

// newIndex picks bands so short that a pair at the threshold has one in common 9 times in 10,
// or more often. Pairs a little above it nearly always do.
func newIndex(similarity float64) *index {
	x := &index{bands: 1, agreeing: agreeing(similarity)}
	switch {
	case similarity >= 1:
		return x.withBuckets(pageSize)
	case similarity >= 0.8:
		x.bandSize = 8
	case similarity >= 0.7:
		x.bandSize = 6
	default:
		x.bandSize = shortestBand
	}
	x.bands += bins / x.bandSize
	return x.withBuckets(pageSize)
}

func (x *index) withBuckets(count int) *index {
	x.heads = make([]slot, count*x.bands)
	for s := slot(1); s <= x.used; s++ {
		if x.holders.at(int(s)).live {
			x.chain(s)
		}
	}
	return x
}

func (x *index) fingerprint(s slot) Fingerprint {
	h := x.holders.at(int(s))
	if h.sketched {
		return Fingerprint{h.digest, x.sketches.at(int(s))}
	}
	return Fingerprint{digest: h.digest}
}

func (x *index) bandsOf(p Fingerprint) int {
	if p.sketch == nil {
		return 1
	}
	return x.bands
}

func (x *index) head(p Fingerprint, band int) *slot {
	key := order.Uint64(p.digest[:])
	if band > 0 {
		var bytes [8]byte
		copy(bytes[:x.bandSize], p.sketch[(band-1)*x.bandSize:])
		key = words.Chain(0, order.Uint64(bytes[:]))
	}
	buckets := len(x.heads) / x.bands
	return &x.heads[band*buckets+int(key&uint64(buckets-1))]
}

func (x *index) link(s slot, band int) *link { return x.links.at(int(s)*x.bands + band) }

func (x *index) add(p Fingerprint, owner uint64, rank int64) slot {
	if len(x.free) == 0 {
		if buckets := len(x.heads) / x.bands; int(x.used) >= buckets {
			x.withBuckets(2 * buckets)
		}
		x.used++
		x.free = append(x.free, x.used)
		x.holders.reach(int(x.used) + 1)
		x.links.reach((int(x.used) + 1) * x.bands)
	}
	s := x.free[len(x.free)-1]
	x.free = x.free[:len(x.free)-1]
	sketched := p.sketch != nil && x.bands > 1
	*x.holders.at(int(s)) = holder{digest: p.digest, owner: owner, rank: rank, sketched: sketched, live: true}
	if sketched {
		x.sketches.reach(int(s) + 1)
		*x.sketches.at(int(s)) = *p.sketch
	}
	x.chain(s)
	return s
}

func (x *index) chain(s slot) {
	p := x.fingerprint(s)
	for band := range x.bandsOf(p) {
		head := x.head(p, band)
		*x.link(s, band) = (link{next: *head})
		if *head != 0 {
			x.link(*head, band).previous = s
		}
		*head = s
	}
}

func (x *index) remove(s slot) {
	p := x.fingerprint(s)
	for band := range x.bandsOf(p) {
		l := *x.link(s, band)
		if l.previous == 0 {
			*x.head(p, band) = l.next
		} else {
			x.link(l.previous, band).next = l.next
		}
		if l.next != 0 {
			x.link(l.next, band).previous = l.previous
		}
	}
	x.holders.at(int(s)).live = false
	x.free = append(x.free, s)
}

func (x *index) alike(a, b Fingerprint) bool {
	return a.digest == b.digest || x.bands > 1 && a.sketch != nil && b.sketch != nil && a.sketch.shared(b.sketch) >= x.agreeing
}

// maxCompared bounds a search in one band. Texts that share boilerplate share the bands that
// come from it, whereas true duplicates also share others.
const maxCompared = 16

// has reports whether a fingerprint similar to p is in a slot for which counts returns true.
func (x *index) has(p Fingerprint, counts func(slot, *holder) bool) bool {
	for s := *x.head(p, 0); s != 0; s = x.link(s, 0).next {
		if h := x.holders.at(int(s)); h.digest == p.digest && counts(s, h) {
			return true
		}
	}
	// The chains are walked side by side, so that the processor can fetch from all at once.
	var chains [1 + bins/shortestBand]slot
	bands := x.bandsOf(p)
	for band := 1; band < bands; band++ {
		chains[band] = *x.head(p, band)
	}
	for depth, more := 0, true; more && depth < maxCompared; depth++ {
		more = false
		for band, s := range chains[:bands] {
			if s == 0 {
				continue
			}
			chains[band], more = x.link(s, band).next, true
			if p.sketch.shared(x.sketches.at(int(s))) >= x.agreeing && counts(s, x.holders.at(int(s))) {
				return true
			}
		}
	}
	return false
}
