package rowstore

import (
	"fmt"
	"sync/atomic"
)

// A TempDB is a sorted map on disk whose files are removed when it is closed. It is for one goroutine.
type TempDB struct {
	database
	folder folder
	fault  atomic.Pointer[error]
}

// NewTempDB returns an empty map, which the caller must close.
func NewTempDB() (*TempDB, error) {
	f, err := claimFolder(tempPrefix + "map")
	if err != nil {
		return nil, err
	}
	t := &TempDB{folder: f}
	t.database, err = openDatabase(f.databaseDir(), func(cause error) { t.fault.Store(&cause) })
	if err != nil {
		f.remove()
		return nil, fmt.Errorf("opening a temporary index in %s: %w", f.dir, err)
	}
	return t, nil
}

// Write applies the entries. It fails once the disk has failed, where Pebble would wait for ever.
func (t *TempDB) Write(entries ...Entry) error {
	if cause := t.fault.Load(); cause != nil {
		return fmt.Errorf("writing a temporary index in %s: %w", t.folder.dir, *cause)
	}
	return t.database.Write(entries...)
}

// Close removes the files.
func (t *TempDB) Close() {
	_ = t.db.Close() // the files are removed anyway
	t.folder.remove()
}
