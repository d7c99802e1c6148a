package reconcile

import (
	"math"
	"slices"

	"vecsink/connector"
	"vecsink/internal/compare"
)

// A digest is a few bytes that stand for an object's fields, or for one of its vectors.
// Digests only pick the objects that are then compared in full.
type digest struct {
	Object uint32 // a hash of the object's ID
	Part   uint32 // partFields, partAnyVector, or a hash of a vector's name
	// Sum is a hash of the fields, or the vector's length. The length 0 matches any vector.
	Sum    int64
	Sketch [4]float32
}

const (
	partFields = iota
	partAnyVector
)

// storedDigests returns the digests of an object's fields and of each of its vectors, in that order.
func storedDigests(o *connector.Object) []digest {
	id := uint32(hash(o.ID))
	digests := make([]digest, 0, 1+len(o.Vectors))
	digests = append(digests, digest{Object: id, Part: partFields, Sum: hash(compare.Content(o.Fields))})
	for _, v := range o.Vectors {
		d := digest{Object: id, Part: uint32(hash(v.Name)) | 2} // which keeps it apart from the two constants
		d.Sum, d.Sketch = sketch(v)
		digests = append(digests, d)
	}
	return digests
}

// expectedDigests returns the digests that a stored object must match. An unnamed vector may be stored
// under any name, and of a vector that is yet to be computed it is only known that it must be there.
func expectedDigests(o *connector.Object, needsEmbedding bool) []digest {
	digests := storedDigests(o)
	for i, v := range o.Vectors {
		if v.Name == "" {
			digests[1+i].Part = partAnyVector
		}
	}
	if needsEmbedding {
		digests = append(digests, digest{Object: digests[0].Object, Part: partAnyVector})
	}
	return digests
}

// sketch projects a vector's direction onto four fixed pseudorandom lines. A store may scale a
// vector and round its numbers, which a hash would take for a change.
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
			weights := uint64(length) * 0x9e3779b97f4a7c15
			weights = (weights ^ weights>>30) * 0xbf58476d1ce4e5b9
			for line := range sums { // weights of one size would miss swapped numbers
				sums[line] += float64(x) * float64(int16(weights>>(16*line))) / (1 << 14)
			}
			squares += float64(x) * float64(x)
		}
		for line := 0; line < len(sums) && squares > 0; line++ {
			projections[line] += float32(sums[line] / math.Sqrt(squares))
		}
	}
	return length, projections
}

// matches reports whether a stored object's digest is what the expected one asks for.
func (want digest) matches(got digest) bool {
	const tolerance = 1.5e-3 // several times what half precision moves a projection
	anyVector := want.Part == partAnyVector && got.Part != partFields
	if want.Part != got.Part && !anyVector {
		return false
	}
	if anyVector && want.Sum == 0 {
		return true
	}
	near := func(a, b float32) bool { return math.Abs(float64(a-b)) < tolerance }
	return want.Sum == got.Sum && slices.EqualFunc(want.Sketch[:], got.Sketch[:], near)
}
