package encoder

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

const maxHeaderBytes = 16 << 20

type tensorEntry struct {
	Type    string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

// A tensorFile reads the safetensors format: a length, a JSON header, and the values.
// The first failure is kept in err, and every tensor read after it is nil.
type tensorFile struct {
	entries map[string]tensorEntry
	data    *io.SectionReader
	// prefix comes before every name in a file that was saved with a task's head.
	prefix string
	err    error
}

func openTensors(file io.ReaderAt, size int64) (*tensorFile, error) {
	errFormat := errors.New("it is not in the safetensors format; if it is a Git LFS pointer, run git lfs pull")
	var length [8]byte
	if _, err := file.ReadAt(length[:], 0); err != nil {
		return nil, errFormat
	}
	headerBytes := binary.LittleEndian.Uint64(length[:])
	if headerBytes > uint64(min(maxHeaderBytes, size-8)) {
		return nil, errFormat
	}
	start := 8 + int64(headerBytes)
	f := &tensorFile{data: io.NewSectionReader(file, start, size-start)}
	if err := json.NewDecoder(io.NewSectionReader(file, 8, start-8)).Decode(&f.entries); err != nil {
		return nil, fmt.Errorf("its header is damaged: %w", err)
	}
	return f, nil
}

func (f *tensorFile) tensor(name string, shape ...int) []float32 {
	if f.err != nil {
		return nil
	}
	values, err := f.read(f.prefix+name, shape)
	if err != nil {
		f.err = fmt.Errorf("tensor %s: %w", f.prefix+name, err)
	}
	return values
}

var numberTypes = map[string]struct {
	bytes  int
	decode func([]byte) float32
}{
	"F32":  {4, func(b []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(b)) }},
	"BF16": {2, func(b []byte) float32 { return math.Float32frombits(uint32(binary.LittleEndian.Uint16(b)) << 16) }},
	"F16":  {2, func(b []byte) float32 { return fromHalf(binary.LittleEndian.Uint16(b)) }},
}

func fromHalf(half uint16) float32 {
	const exponent = 0x7c00
	if half&exponent == exponent {
		return float32(math.NaN())
	}
	// The factor moves the exponent's bias from 15 to 127, also for subnormal numbers.
	return math.Float32frombits(uint32(half&0x8000)<<16|uint32(half&0x7fff)<<13) * 0x1p112
}

func (f *tensorFile) read(name string, shape []int) ([]float32, error) {
	entry, found := f.entries[name]
	number, known := numberTypes[entry.Type]
	switch {
	case !found:
		return nil, errors.New("it is missing")
	case !known:
		return nil, fmt.Errorf("its type is %q, and only F32, F16 and BF16 are supported", entry.Type)
	case !slices.Equal(entry.Shape, shape):
		return nil, fmt.Errorf("its shape is %v, but config.json makes it %v", entry.Shape, shape)
	}
	count := 1
	for _, n := range shape {
		count *= n
	}
	offset, end := entry.Offsets[0], entry.Offsets[1]
	if offset < 0 || end < offset || end > f.data.Size() || end-offset != int64(count*number.bytes) {
		return nil, errors.New("the file is cut short or damaged")
	}
	values := make([]float32, count)
	buffer := make([]byte, min(end-offset, 1<<16))
	for part := range slices.Chunk(values, len(buffer)/number.bytes) {
		n, err := f.data.ReadAt(buffer[:len(part)*number.bytes], offset)
		if n < len(part)*number.bytes {
			return nil, err
		}
		offset += int64(n)
		for i := range part {
			part[i] = number.decode(buffer[i*number.bytes:])
			if math.IsNaN(float64(part[i] - part[i])) {
				return nil, errors.New("it has a value that is not finite")
			}
		}
	}
	return values, nil
}
