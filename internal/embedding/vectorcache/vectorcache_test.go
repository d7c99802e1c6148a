package vectorcache

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// inScratch moves the cache, and returns the folder of the one that named opens.
func inScratch(t *testing.T) string {
	dir := t.TempDir()
	t.Setenv("VECSINK_CACHE_DIR", dir)
	return filepath.Join(dir, "vectors-v1", "a")
}

func named(name string) *Cache {
	return New(Options{Name: name, MaxBytes: 1 << 20, Log: slog.New(slog.DiscardHandler)})
}

func batch(from, count int) (hashes []string, vectors map[string][]float32) {
	vectors = map[string][]float32{}
	for i := from; i < from+count; i++ {
		hashes = append(hashes, fmt.Sprint(i))
		vectors[fmt.Sprint(i)] = slices.Repeat([]float32{float32(i)}, 384)
	}
	return hashes, vectors
}

func requireHeld(t *testing.T, c *Cache, from, count int) {
	t.Helper()
	hashes, want := batch(from, count)
	for i, got := range c.Get(hashes) {
		require.Equal(t, want[hashes[i]], got)
	}
}

func put(c *Cache, from, count int) {
	_, vectors := batch(from, count)
	c.Put(vectors)
}

func TestCachesOfOneNameShareAPrivateFolder(t *testing.T) {
	folder := inScratch(t)
	var workers sync.WaitGroup
	for i := range 4 {
		workers.Go(func() { put(named("a"), 10*i, 10) })
	}
	workers.Wait()
	requireHeld(t, named("a"), 0, 40)
	require.Nil(t, named("b").Get([]string{"1"})[0])
	require.NoError(t, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		require.Zero(t, info.Mode().Perm()&0o077, path)
		return nil
	}))
	require.Equal(t, "0000803fa3d5fce2", hex.EncodeToString(encode("hash", []float32{1})), "the stored form")
}

func TestTheOldestAreEvicted(t *testing.T) {
	folder := inScratch(t)
	for i := range 40 {
		put(named("a"), 25*i, 25)
	}
	requireHeld(t, named("a"), 900, 100)
	require.Nil(t, named("a").Get([]string{"1"})[0])
	var size int64
	for _, name := range []string{newerFile, olderFile} {
		info, err := os.Stat(filepath.Join(folder, name))
		require.NoError(t, err)
		size += info.Size()
	}
	require.Less(t, size, int64(5<<20/4), "the limit, and a write for each generation")

	long := time.Now().Add(-2 * abandonedAfter)
	require.NoError(t, os.Chtimes(filepath.Join(folder, newerFile), long, long))
	put(named("b"), 0, 1)
	require.NoDirExists(t, folder)
}

func TestADamagedFileGivesNoWrongVectorAndIsReplaced(t *testing.T) {
	path := filepath.Join(inScratch(t), newerFile)
	random := rand.New(rand.NewPCG(3, 3))
	put(named("a"), 0, 30)
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	for trial := range 30 {
		damaged := slices.Clone(whole)
		if at := random.IntN(len(damaged)) &^ 4095; trial%3 == 0 {
			damaged = damaged[:at]
		} else {
			copy(damaged[at:], bytes.Repeat([]byte{byte(trial % 3 * 77)}, 4096))
		}
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		hashes, want := batch(0, 30)
		for i, got := range named("a").Get(hashes) {
			require.True(t, got == nil || slices.Equal(got, want[hashes[i]]))
		}
		put(named("a"), 0, 30)
		put(named("a"), 0, 30)
		requireHeld(t, named("a"), 0, 30)
	}
}

func TestWithoutADiskMemoryServes(t *testing.T) {
	folder := inScratch(t)
	dryRun := named("a")
	dryRun.ReadOnly = true
	put(dryRun, 0, 2)
	require.NoDirExists(t, folder)

	require.NoError(t, os.WriteFile(filepath.Dir(folder), nil, 0o600)) // in the folder's way, even for root
	var log bytes.Buffer
	c := named("a")
	c.Log = slog.New(slog.NewTextHandler(&log, nil))
	put(c, 0, 2)
	put(c, 2, 2)
	requireHeld(t, c, 0, 4)
	require.Equal(t, 1, bytes.Count(log.Bytes(), []byte("going on without")))
}

// BenchmarkFirstLoad misses and then keeps a request's worth of vectors, as the cache grows.
func BenchmarkFirstLoad(b *testing.B) {
	b.Setenv("VECSINK_CACHE_DIR", b.TempDir())
	c, done := named("a"), 0
	c.MaxBytes = 1 << 30
	for b.Loop() {
		vectors := map[string][]float32{}
		for range 256 {
			vectors[fmt.Sprintf("%048x", rand.Uint64())] = make([]float32, 384)
		}
		c.Get(slices.Collect(maps.Keys(vectors)))
		c.Put(vectors)
		done += len(vectors)
	}
	b.ReportMetric(float64(done)/b.Elapsed().Seconds(), "vectors/s")
	folder, _ := c.folder()
	info, err := os.Stat(filepath.Join(folder, newerFile))
	require.NoError(b, err)
	b.ReportMetric(float64(info.Size())/float64(done), "diskB/vector")
}
