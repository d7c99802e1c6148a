// Package cache keeps downloads and builds in the user's cache folder.
package cache

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Dir returns the absolute path of the folder for downloads and builds:
// $VECSINK_CACHE_DIR, or else "vecsink" in the user's cache folder.
func Dir() (string, error) {
	if dir := os.Getenv("VECSINK_CACHE_DIR"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a cache folder (set VECSINK_CACHE_DIR to choose one): %w", err)
	}
	return filepath.Join(dir, "vecsink"), nil
}

// Entry returns the path of the cache entry called name, making it if need be.
// build gets an empty scratch folder and returns the file or folder in it that
// becomes the entry, so an entry is never seen half made. One process builds at
// a time; the others call waiting, if it is not nil, and wait for the result.
func Entry(ctx context.Context, name string, waiting func(), build func(scratch string) (string, error)) (string, error) {
	dir, err := Dir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	if exists(path) {
		return path, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", fmt.Errorf("create the cache folder (set VECSINK_CACHE_DIR to choose another): %w", err)
	}

	lock := flock.New(path + ".lock")
	defer lock.Close()
	locked, err := lock.TryLock()
	if err == nil && !locked {
		if waiting != nil {
			waiting()
		}
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	if err != nil {
		return "", fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	if exists(path) {
		return path, nil
	}

	// The name is fixed so that the next build clears what a killed one left.
	scratch := path + ".partial"
	if err := os.RemoveAll(scratch); err != nil {
		return "", err
	}
	if err := os.Mkdir(scratch, 0o755); err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	built, err := build(scratch)
	if err != nil {
		return "", err
	}
	if err := os.Rename(built, path); err != nil {
		return "", err
	}
	return path, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
