// Package smallfile reads files that a connector's config names, and that may be anything.
package smallfile

import (
	"fmt"
	"io"
	"os"
	"syscall"
)

// MaxBytes is the size of the largest file that is read.
const MaxBytes = 1 << 20

// Read returns the content of a regular file. It does not wait on a pipe or a device.
// open is [os.OpenFile] or a confined form of it.
func Read(open func(string, int, os.FileMode) (*os.File, error), path string) ([]byte, error) {
	file, err := open(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", path, MaxBytes)
	}
	return data, err
}
