package inspect

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"

	"vecsink/connector"
	"vecsink/record"
)

// The roles of entries, in the order in which an object's entries are sorted.
const (
	roleStored   = iota // an object that the store holds
	roleInFlight        // a record that is not committed yet
	roleVersion         // a record that is
)

// An entry stands for a record or a stored object while they are sorted on disk. The
// format does not outlive the request.
type entry struct {
	version
	Role  int64
	text  string // an object's ID, or why a record gives no document
	marks []mark
}

// A version is one record's change to an object.
type version struct {
	Log, Offset int64 // Log indexes the run's logs
	Time        int64
	Key         int64 // a hash of the partition and the record's key, or 0 without a key
	Sum         int64 // a hash of the content
	Flags       int64
	// Where the record's dead letter is, if it has one.
	LetterPartition, LetterOffset int64
}

const (
	flagDelete   = 1 << iota
	flagLettered // it has a dead letter
	flagExpired  // the letter is all that is left of it
	flagBad
	flagSkipped // it leaves its key's object alone under any config, as a tombstone without deletes does
)

func (v *version) is(flag int64) bool { return v.Flags&flag != 0 }

func (e *entry) numbers() [9]*int64 {
	return [...]*int64{&e.Role, &e.Log, &e.Offset, &e.Time, &e.Key, &e.Sum, &e.Flags, &e.LetterPartition, &e.LetterOffset}
}

func (e *entry) appendTo(data []byte) []byte {
	for _, n := range e.numbers() {
		data = binary.AppendVarint(data, *n)
	}
	data, _ = binary.Append(appendText(data, e.text), binary.LittleEndian, e.marks) // their size is fixed
	return data
}

func readEntry(data []byte) (e entry) {
	for _, n := range e.numbers() {
		var size int
		*n, size = binary.Varint(data)
		data = data[size:]
	}
	text, data := cutText(data)
	e.text, e.marks = string(text), make([]mark, len(data)/binary.Size(mark{}))
	_, _ = binary.Decode(data, binary.LittleEndian, e.marks)
	return e
}

func appendText[T string | []byte](data []byte, text T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

func cutText(data []byte) (text, rest []byte) {
	length, size := binary.Uvarint(data)
	return data[size:][:length], data[size:][length:]
}

// appendOrdered appends numbers that are not negative, so that the bytes sort as they do.
func appendOrdered(data []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		data = binary.BigEndian.AppendUint64(data, uint64(n))
	}
	return data
}

var seed = maphash.MakeSeed()

func hash(text string) int64 { return int64(maphash.String(seed, text)) }

// fingerprint is the same for a record and its dead letter.
func fingerprint(m *record.Message) int64 {
	return int64(maphash.Comparable(seed, struct {
		key, value     string
		noKey, noValue bool
	}{record.Alias(m.Key), record.Alias(m.Value), m.Key == nil, m.Value == nil}))
}

// A mark is a few bytes that stand for an object's fields, or for one of its vectors. Marks
// only pick the objects that are then compared in full.
type mark struct {
	Object uint32 // a hash of its ID
	Part   uint32 // partFields, partAnyVector, or a hash of a vector's name
	Sum    int64  // a hash of the fields, or the vector's length, which is 0 for any
	Sketch [4]float32
}

const (
	partFields = iota
	partAnyVector
)

// marksOf returns the marks of objects that are stored or, if expected is set, that should
// be. Those lack the vectors that are yet to be computed.
func marksOf(objects []connector.Object, expected bool, awaitsVector func(*connector.Object) bool) (marks []mark) {
	for i := range objects {
		o := &objects[i]
		id := uint32(hash(o.ID))
		marks = append(marks, mark{Object: id, Part: partFields, Sum: hash(o.Content())})
		if expected && awaitsVector(o) {
			marks = append(marks, mark{Object: id, Part: partAnyVector})
		}
		for _, v := range o.Vectors {
			m := mark{Object: id, Part: uint32(hash(v.Name)) | 2}
			if expected && v.Name == "" {
				m.Part = partAnyVector
			}
			m.Sum, m.Sketch = sketch(v)
			marks = append(marks, m)
		}
	}
	return marks
}

// sketch projects a vector's direction onto four fixed lines. A store may scale a vector and
// round its numbers, which a hash would take for a change.
func sketch(v connector.Vector) (length int64, projections [4]float32) {
	rows := append([][]float32{v.Dense}, v.Multi...)
	if v.Sparse != nil {
		rows = append(rows, v.Sparse.Values)
		for _, index := range v.Sparse.Indices {
			length = 31*length + int64(index) + 1
		}
	}
	for _, row := range rows {
		var sums [4]float64
		var squares float64
		for _, x := range row {
			length++
			signs := uint64(length) * 0x9e3779b97f4a7c15
			signs = (signs ^ signs>>30) * 0xbf58476d1ce4e5b9
			for line := range sums { // weights of one size would miss swapped numbers
				sums[line] += float64(x) * float64(int16(signs>>(16*line))) / (1 << 14)
			}
			squares += float64(x) * float64(x)
		}
		for line := 0; line < len(sums) && squares > 0; line++ {
			projections[line] += float32(sums[line] / math.Sqrt(squares))
		}
	}
	return length, projections
}

// fits reports whether a stored object's mark is what the expected one asks for.
func (want mark) fits(got mark) bool {
	const rounding = 1.5e-3 // several times what half precision moves a projection
	if want.Part != got.Part && (want.Part != partAnyVector || got.Part == partFields) {
		return false
	}
	if want.Part == partAnyVector && want.Sum == 0 {
		return true
	}
	return want.Sum == got.Sum && slices.EqualFunc(want.Sketch[:], got.Sketch[:], func(a, b float32) bool { return math.Abs(float64(a-b)) < rounding })
}

// A sieve is a Bloom filter: a set of hashes, in fixed memory, that may claim a few too many.
type sieve struct{ bits []uint64 }

const sieveBits = 1 << 26

func (s *sieve) add(hash int64) {
	if s.bits == nil {
		s.bits = make([]uint64, sieveBits/64)
	}
	for _, bit := range bitsOf(hash) {
		s.bits[bit/64] |= 1 << (bit % 64)
	}
}

func (s *sieve) has(hash int64) bool {
	bits := bitsOf(hash)
	return s.bits != nil && !slices.ContainsFunc(bits[:], func(bit uint32) bool { return s.bits[bit/64]&(1<<(bit%64)) == 0 })
}

func bitsOf(hash int64) (bits [4]uint32) {
	for i := range bits {
		bits[i] = (uint32(hash) + uint32(i)*(uint32(hash>>32)|1)) % sieveBits
	}
	return bits
}
