// Package spill sorts more than fits in memory.
package spill

import (
	"bufio"
	"bytes"
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

const (
	// maxRuns is how many runs are merged at once, each through a buffer of runBuffer bytes.
	maxRuns   = 128
	runBuffer = 32 << 10
)

// A Sorter orders pairs of bytes by their keys. What exceeds its memory goes to a
// temporary file that only this user can read. The caller must close it.
type Sorter struct {
	memory int
	data   []byte
	pairs  []pair

	file *os.File
	size int64
	runs []*io.SectionReader
}

// A pair is a place in data.
type pair struct{ start, middle, end int }

// New returns a sorter that holds about that many bytes in memory.
func New(memory int) *Sorter { return &Sorter{memory: memory} }

// Add copies the pair.
func (s *Sorter) Add(key, value []byte) error {
	const pairBytes = 24
	if len(s.pairs) > 0 && len(s.data)+len(key)+len(value)+pairBytes*len(s.pairs) > s.memory {
		if err := s.flush(); err != nil {
			return err
		}
	}
	start := len(s.data)
	s.data = append(append(s.data, key...), value...)
	s.pairs = append(s.pairs, pair{start, start + len(key), len(s.data)})
	return nil
}

// A Visitor gets pairs, whose bytes it may not keep.
type Visitor func(key, value []byte) error

// Drain passes every pair to visit, in the order of the keys, and closes the sorter.
func (s *Sorter) Drain(visit Visitor) error {
	defer s.Close()
	if s.file == nil {
		return s.sortMemory(visit)
	}
	if err := s.flush(); err != nil {
		return err
	}
	s.data, s.pairs = nil, nil
	for len(s.runs) > maxRuns {
		first := s.runs[:maxRuns]
		s.runs = s.runs[maxRuns:]
		if err := s.writeRun(func(write Visitor) error { return merge(first, write) }); err != nil {
			return err
		}
	}
	return merge(s.runs, visit)
}

// Close frees the memory and the file. It may be repeated.
func (s *Sorter) Close() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
	*s = Sorter{memory: s.memory}
}

func (s *Sorter) sortMemory(visit Visitor) error {
	slices.SortFunc(s.pairs, func(a, b pair) int { return bytes.Compare(s.data[a.start:a.middle], s.data[b.start:b.middle]) })
	for _, p := range s.pairs {
		if err := visit(s.data[p.start:p.middle], s.data[p.middle:p.end]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sorter) flush() error {
	err := s.writeRun(s.sortMemory)
	s.data, s.pairs = s.data[:0], s.pairs[:0]
	return err
}

func (s *Sorter) writeRun(sorted func(Visitor) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("sorting on disk, which needs room in the folder that TMPDIR names: %w", err)
		}
	}()
	if s.file == nil {
		s.file, err = os.CreateTemp("", "vecsink-sort-")
		if err != nil {
			return err
		}
		os.Remove(s.file.Name()) // where the system allows it, not even a crash leaves the file behind
	}
	start, out := s.size, bufio.NewWriterSize(s.file, runBuffer)
	err = sorted(func(key, value []byte) error {
		packed := binary.AppendUvarint(binary.AppendUvarint(out.AvailableBuffer(), uint64(len(key))), uint64(len(value)))
		n, err := out.Write(append(append(packed, key...), value...))
		s.size += int64(n)
		return err
	})
	s.runs = append(s.runs, io.NewSectionReader(s.file, start, s.size-start))
	return errors.Join(err, out.Flush())
}

// A cursor stands on one pair of a run.
type cursor struct {
	*bufio.Reader
	pair   []byte
	middle int
}

func (c *cursor) advance() error {
	keyBytes, err := binary.ReadUvarint(c)
	if err != nil {
		return err
	}
	valueBytes, err := binary.ReadUvarint(c)
	if err != nil {
		return err
	}
	size := int(keyBytes + valueBytes)
	c.pair, c.middle = slices.Grow(c.pair[:0], size)[:size], int(keyBytes)
	_, err = io.ReadFull(c, c.pair)
	return err
}

func (c *cursor) key() []byte { return c.pair[:c.middle] }

// cursors is a heap with the smallest key on top.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return bytes.Compare(h[i].key(), h[j].key()) < 0 }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// merge passes the pairs of the runs to visit in order. No run may be empty.
func merge(runs []*io.SectionReader, visit Visitor) error {
	var open cursors
	for _, run := range runs {
		c := &cursor{Reader: bufio.NewReaderSize(run, runBuffer)}
		if err := c.advance(); err != nil {
			return err
		}
		heap.Push(&open, c)
	}
	for len(open) > 0 {
		smallest := open[0]
		if err := visit(smallest.key(), smallest.pair[smallest.middle:]); err != nil {
			return err
		}
		switch err := smallest.advance(); {
		case errors.Is(err, io.EOF):
			heap.Pop(&open)
		case err != nil:
			return err
		default:
			heap.Fix(&open, 0)
		}
	}
	return nil
}
