package rowstore

import (
	"fmt"
	"sync/atomic"
)

// A Scratch is a sorted map on disk that ends with its user. It is for one goroutine.
type Scratch struct {
	database
	folder folder
	fault  atomic.Pointer[error]
}

// NewScratch returns an empty one, which the caller must close.
func NewScratch() (*Scratch, error) {
	f, err := claimFolder(scratchPrefix + "map")
	if err != nil {
		return nil, err
	}
	s := &Scratch{folder: f}
	s.database, err = openDatabase(f.databaseDir(), func(cause error) { s.fault.Store(&cause) })
	if err != nil {
		f.remove()
		return nil, fmt.Errorf("opening a temporary index in %s: %w", f.dir, err)
	}
	return s, nil
}

// Write fails once the disk has, where Pebble would wait for it.
func (s *Scratch) Write(entries ...Entry) error {
	if cause := s.fault.Load(); cause != nil {
		return fmt.Errorf("writing a temporary index in %s: %w", s.folder.dir, *cause)
	}
	return s.database.Write(entries...)
}

// Close removes the files.
func (s *Scratch) Close() {
	_ = s.db.Close() // they go anyway
	s.folder.remove()
}
