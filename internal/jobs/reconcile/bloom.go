package reconcile

// A BloomFilter is a set of hashes in fixed memory. It never forgets one, and may report
// one that it was not given. The zero value is empty, and takes no memory.
type BloomFilter struct{ words []uint64 }

const bloomBits = 1 << 26

// Add adds a hash.
func (f *BloomFilter) Add(hash int64) {
	if f.words == nil {
		f.words = make([]uint64, bloomBits/64)
	}
	for _, bit := range bitsOf(hash) {
		f.words[bit/64] |= 1 << (bit % 64)
	}
}

// Has reports whether the hash may have been added.
func (f *BloomFilter) Has(hash int64) bool {
	if f.words == nil {
		return false
	}
	for _, bit := range bitsOf(hash) {
		if f.words[bit/64]&(1<<(bit%64)) == 0 {
			return false
		}
	}
	return true
}

// bitsOf derives four positions from the two halves of a hash.
func bitsOf(hash int64) (bits [4]uint32) {
	for i := range bits {
		bits[i] = (uint32(hash) + uint32(i)*(uint32(hash>>32)|1)) % bloomBits
	}
	return bits
}
