package vectorcache

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"vecsink/internal/files/cache"
)

// The disk holds two generations, each a bbolt file. When the newer reaches half of MaxBytes, it replaces
// the older. A file is open only during a call and under the folder's lock, so workers can share the folder.
const (
	parentFolder = "vectors-v1"
	newerFile    = "newer.db"
	olderFile    = "older.db"
	lockFile     = "lock"

	// lockTimeout bounds the wait for a lock, which a frozen process may hold.
	lockTimeout = 10 * time.Second
	// abandonedAfter is the time without writes after which a connector's folder is removed.
	abandonedAfter = 90 * 24 * time.Hour
)

var (
	bucket     = []byte("vectors")
	errDamaged = errors.New("the file is damaged")
)

func (c *Cache) folder() (string, error) {
	dir, err := cache.Dir()
	return filepath.Join(dir, parentFolder, c.Name), err
}

func withLock(folder string, shared bool, work func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(folder, lockFile))
	defer lock.Close()
	take := lock.TryLockContext
	if shared {
		take = lock.TryRLockContext
	}
	if _, err := take(ctx, time.Millisecond); err != nil {
		return fmt.Errorf("locking %s: %w", lock.Path(), err)
	}
	return work()
}

// read fills in the vectors that are nil.
func (c *Cache) read(hashes []string, vectors [][]float32) error {
	folder, err := c.folder()
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(folder, lockFile)); err != nil {
		return nil //nolint:nilerr // nothing was written yet; write reports why if nothing can be
	}
	return withLock(folder, true, func() error {
		var errs []error
		for _, name := range []string{newerFile, olderFile} {
			errs = append(errs, c.transact(filepath.Join(folder, name), false, func(b *bbolt.Bucket) error {
				for i, hash := range hashes {
					if vectors[i] == nil {
						vectors[i] = decode(hash, b.Get([]byte(hash)))
					}
				}
				return nil
			}))
		}
		return errors.Join(errs...)
	})
}

func (c *Cache) write(vectors map[string][]float32) error {
	folder, err := c.folder()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	c.cleanUp.Do(func() { removeAbandoned(filepath.Dir(folder), c.Name) })
	return withLock(folder, false, func() error {
		newer := filepath.Join(folder, newerFile)
		if info, err := os.Stat(newer); err == nil && info.Size() >= c.MaxBytes/2 {
			if err := os.Rename(newer, filepath.Join(folder, olderFile)); err != nil {
				return err
			}
		}
		return c.transact(newer, true, func(b *bbolt.Bucket) error {
			for _, hash := range slices.Sorted(maps.Keys(vectors)) {
				if key := []byte(hash); decode(hash, b.Get(key)) == nil {
					if err := b.Put(key, encode(hash, vectors[hash])); err != nil {
						return err
					}
				}
			}
			return nil
		})
	})
}

// transact runs work in a transaction. bbolt may panic or fault on a damaged file; such a file is removed.
func (c *Cache) transact(path string, write bool, work func(*bbolt.Bucket) error) (err error) {
	var file *os.File
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			file.Close()
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
		if errors.Is(err, errDamaged) && !c.ReadOnly {
			err = errors.Join(fmt.Errorf("starting %s afresh: %w", path, err), os.Remove(path))
		}
	}()
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: !write, Timeout: lockTimeout, OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
		file, err = os.OpenFile(name, flag, mode) //nolint:gosec // within the cache folder
		return file, err
	}})
	switch {
	case errors.Is(err, fs.ErrNotExist) && !write:
		return nil
	case err != nil && file != nil && !errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%w: %w", errDamaged, err)
	case err != nil:
		return err
	}
	defer db.Close()
	if !write {
		return db.View(func(tx *bbolt.Tx) error {
			if b := tx.Bucket(bucket); b != nil {
				return work(b)
			}
			return nil
		})
	}
	db.AllocSize = 0 // Without preallocation, the file's size tells how much it holds.
	return db.Update(func(tx *bbolt.Tx) error {
		b, err := tx.CreateBucketIfNotExists(bucket)
		if err != nil {
			return err
		}
		return work(b)
	})
}

// encode writes little-endian floats, then a checksum over the hash and the floats.
func encode(hash string, vector []float32) []byte {
	value := make([]byte, 0, 4*len(vector)+crc32.Size)
	for _, x := range vector {
		value = binary.LittleEndian.AppendUint32(value, math.Float32bits(x))
	}
	return binary.LittleEndian.AppendUint32(value, checksum(hash, value))
}

func decode(hash string, value []byte) []float32 {
	end := len(value) - crc32.Size
	if end <= 0 || binary.LittleEndian.Uint32(value[end:]) != checksum(hash, value[:end]) {
		return nil
	}
	vector := make([]float32, end/4)
	for i := range vector {
		vector[i] = math.Float32frombits(binary.LittleEndian.Uint32(value[4*i:]))
	}
	return vector
}

func checksum(hash string, floats []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(hash)), crc32.IEEETable, floats)
}

// removeAbandoned deletes the folders of connectors that are gone. It ignores errors.
func removeAbandoned(parent, own string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		folder := filepath.Join(parent, entry.Name())
		if info, err := os.Stat(filepath.Join(folder, newerFile)); err == nil && entry.Name() != own && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(folder)
		}
	}
}
