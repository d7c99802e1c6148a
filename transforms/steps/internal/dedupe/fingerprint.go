// Package dedupe decides which documents repeat another's text. Its state is a function of
// the last record for each key in one partition of a compacted topic, so all who read that
// agree, whenever it is compacted.
package dedupe

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"math/bits"
	"strings"

	"golang.org/x/text/unicode/norm"

	"vecsink/transforms/steps/internal/words"
)

// Fingerprints are stored, so how they are made may never change.

// A Digest is the start of a SHA-256 hash.
type Digest [16]byte

// DigestOf returns the digest of a sequence of texts.
func DigestOf(parts ...string) Digest {
	var joined []byte
	for _, part := range parts {
		joined = appendPart(joined, part)
	}
	return sum(joined)
}

func appendPart(b []byte, part string) []byte {
	return append(order.AppendUint32(b, uint32(len(part))), part...)
}

func sum(b []byte) Digest {
	hash := sha256.Sum256(b)
	return Digest(hash[:])
}

const (
	bins         = 128
	shingleWords = 3
)

// A sketch is a MinHash of a text's three-word shingles, with one byte from each bin. The share of
// bytes that two sketches have in common estimates the Jaccard similarity of their texts.
type sketch [bins]byte

// A Fingerprint is what is remembered of a text.
type Fingerprint struct {
	digest Digest
	sketch *sketch // nil where only equal texts count
}

// agreeing returns how many bytes two sketches share at that similarity. One in 256 agrees by chance.
func agreeing(similarity float64) int {
	return int(math.Round(bins * (similarity + (1-similarity)/256)))
}

// shared compares eight bytes at a time.
func (a *sketch) shared(b *sketch) (count int) {
	const low = 0x7f7f7f7f7f7f7f7f
	for i := 0; i < bins; i += 8 {
		differing := binary.NativeEndian.Uint64(a[i:]) ^ binary.NativeEndian.Uint64(b[i:])
		count += bits.OnesCount64(^((differing&low + low) | differing | low))
	}
	return count
}

// A Fingerprinter makes fingerprints, on one goroutine.
type Fingerprinter struct {
	Near bool

	plain    []byte
	words    []words.Token
	shingles []uint64
}

// Fingerprint returns nil for texts that are blank. Fingerprints from different scopes are never alike.
func (p *Fingerprinter) Fingerprint(scope Digest, texts []string) *Fingerprint {
	p.plain = append(p.plain[:0], scope[:]...)
	for _, text := range texts {
		for word := range strings.FieldsSeq(norm.NFC.String(text)) {
			p.plain = append(append(p.plain, ' '), word...)
		}
	}
	if len(p.plain) == len(scope) {
		return nil
	}
	made := &Fingerprint{digest: sum(p.plain)}
	if p.Near {
		p.shingle(order.Uint64(scope[:]), texts)
		if len(p.shingles) > 0 {
			made.sketch = sketchOf(p.shingles)
		}
	}
	return made
}

// shingle hashes each run of three words. A shorter text is one shingle.
func (p *Fingerprinter) shingle(salt uint64, texts []string) {
	p.shingles = p.shingles[:0]
	var last [shingleWords]uint64
	run := func() uint64 { return words.Chain(words.Chain(words.Chain(salt, last[0]), last[1]), last[2]) }
	count := 0
	for _, text := range texts {
		p.words = words.Append(p.words[:0], text, true)
		for _, word := range p.words {
			if word.Sign {
				continue
			}
			last = [...]uint64{last[1], last[2], word.Hash}
			count++
			if count >= shingleWords {
				p.shingles = append(p.shingles, run())
			}
		}
	}
	if count > 0 && count < shingleWords {
		p.shingles = append(p.shingles, run())
	}
}

// sketchOf hashes each shingle once, into one bin. A bin that stays empty borrows from the others,
// in an order of its own that is the same for every text.
func sketchOf(shingles []uint64) *sketch {
	var least [bins]uint64
	for _, hash := range shingles {
		if bin := hash % bins; least[bin] == 0 || hash < least[bin] {
			least[bin] = hash | 1 // zero means empty
		}
	}
	var s sketch
	for bin := range uint64(bins) {
		hash := least[bin]
		for attempt := uint64(1); hash == 0; attempt++ {
			hash = least[words.Chain(bin, attempt)%bins]
		}
		s[bin] = byte(words.Chain(hash, bin))
	}
	return &s
}
