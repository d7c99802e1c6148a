// Package vectorcache caches vectors by their chunk's hash: the latest in memory, and more on disk.
// Any entry may be evicted, and a disk error only counts as a miss.
package vectorcache

import (
	"log/slog"
	"sync"
	"time"
)

// Options configures a cache.
type Options struct {
	// Name names the cache's folder. Caches with the same name share it, also across processes.
	Name string
	// MaxBytes bounds the folder. With 0 the disk is not used.
	MaxBytes int64
	// ReadOnly prevents changes to the disk.
	ReadOnly bool
	Log      *slog.Logger
}

// A Cache is safe for concurrent use. It keeps no file open between calls.
type Cache struct {
	Options
	cleanUp sync.Once

	mu           sync.Mutex
	newer, older map[string][]float32
	newerBytes   int
	warned       time.Time
}

// memoryBytes bounds each of the two generations in memory.
const memoryBytes = 8 << 20

// New does no I/O.
func New(options Options) *Cache { return &Cache{Options: options, newer: map[string][]float32{}} }

// InMemory returns the vector if it is in memory.
func (c *Cache) InMemory(hash string) []float32 {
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
		vectors[i] = c.InMemory(hash)
		missing = missing || vectors[i] == nil
	}
	if missing && c.MaxBytes > 0 {
		c.warn(c.read(hashes, vectors))
	}
	return vectors
}

// Put stores the vectors, which must not change afterwards.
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
		c.warn(c.write(vectors))
	}
}

// warn logs a disk error, at most once an hour.
func (c *Cache) warn(err error) {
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
