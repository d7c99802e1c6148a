package dedupe

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// The state topic's records. Numbers are big-endian. Every later release must read this version.
//
//	key      version, 'd' or 'c', 16 bytes that name a document or a source partition
//	'd'      owner (8), partition (4), offset (8), latest time (8), number of flips (1), flips (8 each), text
//	'c'      owner (8) and text, any number of times
//	text     0 for none; or 1, digest (16); or 2, digest (16), sketch (128)
const (
	version     = 1
	documentKey = 'd'
	claimKey    = 'c'
)

var order = binary.BigEndian

var errForeign = errors.New("it is not Deduplicate's; choose a state topic that nothing else writes to")

func encodeKey(kind byte, id Digest) []byte { return append([]byte{version, kind}, id[:]...) }

func decodeKey(key []byte) (kind byte, id Digest, err error) {
	switch {
	case len(key) != 2+len(id) || key[1] != documentKey && key[1] != claimKey || key[0] < version || key[0] >= ' ':
		return 0, id, errForeign
	case key[0] != version:
		return 0, id, fmt.Errorf("it has format %d, from a later release; upgrade this worker", key[0])
	}
	return key[1], Digest(key[2:]), nil
}

func appendFingerprint(b []byte, p *Fingerprint) []byte {
	switch {
	case p == nil:
		return append(b, 0)
	case p.sketch == nil:
		return append(append(b, 1), p.digest[:]...)
	default:
		return append(append(append(b, 2), p.digest[:]...), p.sketch[:]...)
	}
}

func encodeDocument(owner uint64, h history, p *Fingerprint) []byte {
	b := order.AppendUint64(make([]byte, 0, 192), owner)
	b = order.AppendUint32(b, uint32(h.partition))
	b = order.AppendUint64(b, uint64(h.offset))
	b = order.AppendUint64(b, uint64(h.latest))
	b = append(b, byte(len(h.flips)))
	for _, offset := range h.flips {
		b = order.AppendUint64(b, uint64(offset))
	}
	return appendFingerprint(b, p)
}

func appendClaim(b []byte, owner uint64, p *Fingerprint) []byte {
	return appendFingerprint(order.AppendUint64(b, owner), p)
}

// A decoder reads zeros past the end, and remembers that.
type decoder struct {
	rest []byte
	bad  bool
}

func (d *decoder) take(n int) []byte {
	if len(d.rest) < n {
		d.rest, d.bad = nil, true
		return make([]byte, n)
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) uint64() uint64 { return order.Uint64(d.take(8)) }

// fingerprint points into the record.
func (d *decoder) fingerprint() *Fingerprint {
	form := d.take(1)[0]
	if form == 0 || form > 2 {
		d.bad = d.bad || form > 2
		return nil
	}
	p := &Fingerprint{digest: Digest(d.take(len(Digest{})))}
	if form == 2 {
		p.sketch = (*sketch)(d.take(bins))
	}
	return p
}

func (d *decoder) history() history {
	h := history{partition: int32(order.Uint32(d.take(4))), offset: int64(d.uint64()), latest: int64(d.uint64())}
	for range d.take(1)[0] {
		h.flips = append(h.flips, int64(d.uint64()))
	}
	return h
}

func (d *decoder) end() error {
	if d.bad || len(d.rest) > 0 {
		return errForeign
	}
	return nil
}
