package rowstore

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"vecsink/internal/files/cache"
)

const (
	parentFolder = "rows-v1"
	tempPrefix   = "scratch-"
	lockFile     = "in-use"

	// maxIdle is how long a cache may go without a sync. Kafka keeps a compacted topic's tombstones
	// for a day by default, and a cache that missed one would keep a deleted key for ever.
	maxIdle = 20 * time.Hour
)

// A folder is a directory that this process has locked. Several workers may share the one above it.
type folder struct {
	dir  string
	lock *flock.Flock
}

// claimFolder takes the first folder of that name that no process is using.
func claimFolder(name string) (folder, error) {
	root, err := cache.Dir()
	if err != nil {
		return folder{}, err
	}
	parent := filepath.Join(root, parentFolder)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return folder{}, fmt.Errorf("making a folder for the row cache (set VECSINK_CACHE_DIR to choose one): %w", err)
	}
	guard := guardOf(parent)
	defer guard.Close()
	if err := guard.Lock(); err != nil {
		return folder{}, err
	}
	removeAbandoned(parent)
	for i := 0; ; i++ {
		f := folderAt(filepath.Join(parent, fmt.Sprintf("%s-%d", name, i)))
		if err := os.MkdirAll(f.dir, 0o700); err != nil {
			return folder{}, err
		}
		if locked, err := f.lock.TryLock(); locked || err != nil {
			return f, err
		}
	}
}

// guardOf returns the lock that keeps one process from removing a folder that another is about to claim.
func guardOf(parent string) *flock.Flock { return flock.New(filepath.Join(parent, lockFile)) }

func folderAt(dir string) folder { return folder{dir, flock.New(filepath.Join(dir, lockFile))} }

// removeAbandoned removes the temporary folders of processes that have died, and the caches that are too old to be used.
func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent) // what cannot be removed now is tried again next time
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !entry.IsDir() || !strings.HasPrefix(entry.Name(), tempPrefix) && time.Since(info.ModTime()) < maxIdle {
			continue
		}
		f := folderAt(filepath.Join(parent, entry.Name()))
		if locked, _ := f.lock.TryLock(); locked {
			f.removeGuarded()
		}
	}
}

func (f folder) databaseDir() string { return filepath.Join(f.dir, "pebble") }

// exists is false once someone has cleared the cache folder.
func (f folder) exists() bool {
	_, err := os.Stat(f.lock.Path())
	return err == nil
}

func (f folder) remove() {
	guard := guardOf(filepath.Dir(f.dir))
	defer guard.Close()
	_ = guard.Lock() // it fails only if all the folders are gone
	f.removeGuarded()
}

// removeGuarded is for a caller that holds the guard.
func (f folder) removeGuarded() {
	_ = os.RemoveAll(f.dir)
	_ = f.lock.Close()
}
