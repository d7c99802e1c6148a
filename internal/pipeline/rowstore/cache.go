package rowstore

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// A diskCache holds a changelog's entries up to an offset.
type diskCache struct {
	name   string
	logger *slog.Logger

	// writer is a lock that a waiter can give up on. Its holder alone may write, and use next and synced.
	writer chan struct{}
	next   int64     // the changelog's offset to read from
	synced time.Time // when the cache last had all of the changelog, or was created

	broken  atomic.Bool
	current atomic.Bool // false from a reset until the changelog has been read to its end

	mu sync.RWMutex // held for writing only to replace the database
	folder
	db database
}

// positionKey holds next and synced. Entries' keys start with a printable character, so none can collide with it.
const positionKey = "\x00position"

func openCache(changelogID string, logger *slog.Logger) (*diskCache, error) {
	c := &diskCache{name: fmt.Sprintf("%.12x", sha256.Sum256([]byte(changelogID))), logger: logger, writer: make(chan struct{}, 1)}
	if err := c.open(); err != nil {
		if err := c.reset(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *diskCache) open() (err error) {
	c.folder, err = claimFolder(c.name)
	if err != nil {
		return err
	}
	c.broken.Store(false)
	c.db, err = openDatabase(c.databaseDir(), c.markBroken)
	if err != nil {
		return fmt.Errorf("opening the cache in %s: %w", c.dir, err)
	}
	position, err := c.db.Get(positionKey)
	c.next, c.synced = 0, time.Now()
	if len(position) == 16 {
		c.next = int64(binary.BigEndian.Uint64(position))
		c.synced = time.Unix(int64(binary.BigEndian.Uint64(position[8:])), 0)
	}
	return err
}

func (c *diskCache) markBroken(cause error) {
	if !c.broken.Swap(true) {
		c.logger.Warn("the row cache on disk has failed, and is rebuilt from Kafka", "cause", cause)
	}
}

// isUsable reports whether the cache can be brought up to date by reading on.
func (c *diskCache) isUsable() bool {
	return c.db.db != nil && !c.broken.Load() && time.Since(c.synced) < maxIdle && c.exists()
}

// reset starts again with an empty database.
func (c *diskCache) reset() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current.Store(false)
	if c.db.db != nil {
		_ = c.db.db.Close() // its files are removed anyway
		c.db = database{}
	}
	if c.lock != nil {
		c.remove()
	}
	return c.open()
}

// apply writes entries of the changelog, which end before the offset next.
func (c *diskCache) apply(entries []Entry, next int64) error {
	position := binary.BigEndian.AppendUint64(nil, uint64(next))
	position = binary.BigEndian.AppendUint64(position, uint64(c.synced.Unix()))
	// The position is written last, as a crash keeps only a prefix of the writes.
	err := c.db.Write(entries...)
	if err == nil {
		err = c.db.Write(Entry{Key: positionKey, Value: position})
	}
	if err != nil {
		c.markBroken(err)
		return fmt.Errorf("writing the cache in %s: %w", c.dir, err)
	}
	c.next = next
	return nil
}

// markCurrent says that the cache has reached the changelog's end.
func (c *diskCache) markCurrent() error {
	c.current.Store(true)
	if time.Since(c.synced) < time.Minute {
		return nil
	}
	c.synced = time.Now()
	_ = os.Chtimes(c.dir, c.synced, c.synced) // if this fails the folder may be removed as abandoned, and is then rebuilt
	return c.apply(nil, c.next)
}

var errNotCurrent = errors.New("the cache is being rebuilt")

// read fails if the cache is not fit to be read, and marks it as broken if use fails.
func (c *diskCache) read(use func(database) error) error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if !c.current.Load() || c.broken.Load() {
		return errNotCurrent
	}
	err := use(c.db)
	if err != nil {
		c.markBroken(err)
	}
	return err
}

// Close saves what is in memory, so that the next start need not fetch it again.
func (c *diskCache) Close() {
	if c.isUsable() {
		if flushed, err := c.db.db.AsyncFlush(); err == nil {
			select {
			case <-flushed:
			case <-time.After(2 * time.Second): // Pebble retries a failed flush for ever
			}
		}
	}
	if c.db.db != nil {
		_ = c.db.db.Close() // the changelog has everything
	}
	if c.lock != nil {
		_ = c.lock.Close()
	}
}
