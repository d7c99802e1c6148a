//go:build unix

package newest

import (
	"syscall"
	"unsafe"
)

// allocate returns zeroed buckets, and a function to call once they are no longer used.
//
// They are outside the Go heap. The collector lets the heap grow to twice what is live, so
// a table within it would cost twice its size.
func allocate(count int) (buckets []bucket, free func()) {
	memory, err := syscall.Mmap(-1, 0, count*int(unsafe.Sizeof(bucket{})), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return make([]bucket, count), func() {}
	}
	buckets = unsafe.Slice((*bucket)(unsafe.Pointer(&memory[0])), count)
	return buckets, func() { _ = syscall.Munmap(memory) } // It fails only for memory that is not mapped.
}
