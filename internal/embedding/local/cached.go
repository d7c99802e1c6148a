package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"vecsink/internal/embedding/local/internal/hub"
	"vecsink/internal/files/cache"
)

// fingerprintFile is the file in a cache entry that holds the fingerprint of the model as it was downloaded.
const fingerprintFile = "vecsink-fingerprint"

// cacheName returns the name of a model's cache entry, which starts with the version of its format.
// The plus sign is a safe separator, because model names cannot contain one.
func cacheName(name hub.Name) string {
	return fmt.Sprintf("model-v1+%s+%s+%s", name.Owner, name.Repository, name.Revision)
}

// loadCached uses the network only if the model is not in the cache.
func loadCached(ctx context.Context, name hub.Name, progress func(string)) (*engine, error) {
	waiting := func() { progress("waiting for another process to download " + name.String()) }
	folder, err := cache.Entry(ctx, cacheName(name), waiting, func(scratch string) (string, error) {
		folder := filepath.Join(scratch, "model")
		return folder, download(ctx, name, folder, progress)
	})
	if err != nil {
		return nil, err
	}
	var e *engine
	fingerprint, err := os.ReadFile(filepath.Join(folder, fingerprintFile))
	if err == nil {
		e, err = loadFolder(folder, string(fingerprint))
	}
	if err != nil {
		// An automatic new download could bring a newer model, and so different vectors.
		return nil, fmt.Errorf("%w; delete %s to download it again", err, folder)
	}
	return e, nil
}

// download fetches the files that describe asks for, so a model that cannot be run is
// rejected before its weights are fetched.
func download(ctx context.Context, name hub.Name, folder string, progress func(string)) error {
	repository, err := hub.Open(name, progress)
	if err != nil {
		return err
	}
	defer repository.Close()
	files := newModelFiles(func(name string, limit int64) (*os.File, error) {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return nil, err
		}
		file, err := os.Create(path)
		if err != nil {
			return nil, err
		}
		err = repository.Download(ctx, name, file, limit)
		if err == nil {
			err = file.Sync()
		}
		if err != nil {
			file.Close()
			os.Remove(path)
			return nil, err
		}
		return file, nil
	})
	defer files.close()
	d, _, err := describe(files)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, fingerprintFile), []byte(d.fingerprint), 0o644)
}
