package dedupe

import "slices"

// A history is what became of one document's versions.
type history struct {
	partition int32
	offset    int64 // of the last version
	latest    int64 // of the versions' timestamps, in milliseconds
	// flips holds the offsets at which the verdict changed. Before the first it was to keep.
	flips []int64
}

// maxFlips is even, so that forgetting the oldest two leaves the later verdicts as they were.
const maxFlips = 16

func (h history) dropsAt(offset int64) bool {
	passed, exact := slices.BinarySearch(h.flips, offset)
	return exact != (passed%2 == 1)
}

// covers reports whether the version is a replay. A topic that was made again repeats
// offsets, but with later times; and a key moves when partitions are added.
func (h history) covers(v *Version) bool {
	if v.Partition != h.partition {
		return v.Time < h.latest
	}
	return v.Offset <= h.offset && v.Time <= h.latest
}

// with returns the history after a new version.
func (h history) with(v *Version, dropped bool) history {
	if v.Partition != h.partition || v.Offset <= h.offset {
		h.flips = nil
	}
	if dropped != h.dropsAt(v.Offset) {
		if len(h.flips) == maxFlips {
			h.flips = h.flips[2:]
		}
		h.flips = append(slices.Clip(h.flips), v.Offset)
	}
	return history{partition: v.Partition, offset: v.Offset, latest: max(h.latest, v.Time), flips: h.flips}
}
