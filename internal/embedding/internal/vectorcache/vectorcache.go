// Package vectorcache keeps vectors by the hash of what they were made from: the latest in
// memory, and more on disk. It may forget any, and a fault of the disk is only a miss.
package vectorcache

import (
	"log/slog"
	"sync"
	"time"
)

// Options says where a cache is.
type Options struct {
	// Name is that of its folder. Caches of one name share it, across processes too.
	Name string
	// MaxBytes bounds the folder. With 0 there is none.
	MaxBytes int64
	// ReadOnly leaves the disk as it is.
	ReadOnly bool
	Log      *slog.Logger
}

// A Cache may be used from several goroutines. It holds nothing open between calls.
type Cache struct {
	Options
	sweep sync.Once

	mu           sync.Mutex
	newer, older map[string][]float32
	newerBytes   int
	warned       time.Time
}

// memoryBytes bounds each of the two generations in memory.
const memoryBytes = 8 << 20

// New does no I/O.
func New(options Options) *Cache { return &Cache{Options: options, newer: map[string][]float32{}} }

// Recent returns the vector if it is in memory.
func (c *Cache) Recent(hash string) []float32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if vector := c.newer[hash]; vector != nil {
		return vector
	}
	return c.older[hash]
}

// Get returns each hash's vector, or nil.
func (c *Cache) Get(hashes []string) [][]float32 {
	vectors, missing := make([][]float32, len(hashes)), false
	for i, hash := range hashes {
		vectors[i] = c.Recent(hash)
		missing = missing || vectors[i] == nil
	}
	if missing && c.MaxBytes > 0 {
		c.report(c.read(hashes, vectors))
	}
	return vectors
}

// Put keeps the vectors, which must not change afterwards.
func (c *Cache) Put(vectors map[string][]float32) {
	const entryBytes = 128
	c.mu.Lock()
	for hash, vector := range vectors {
		if c.newerBytes > memoryBytes {
			c.older, c.newer, c.newerBytes = c.newer, map[string][]float32{}, 0
		}
		c.newer[hash] = vector
		c.newerBytes += entryBytes + 4*len(vector)
	}
	c.mu.Unlock()
	if len(vectors) > 0 && c.MaxBytes > 0 && !c.ReadOnly {
		c.report(c.write(vectors))
	}
}

func (c *Cache) report(err error) {
	if err == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.warned) > time.Hour {
		c.warned = time.Now()
		c.Log.Warn("going on without the cache of vectors on disk, so a replay may embed old versions again; VECSINK_CACHE_DIR names its folder", "cause", err)
	}
}
