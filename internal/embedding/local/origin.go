package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"vecsink/internal/embedding/local/internal/hub"
	"vecsink/internal/files/cache"
	"vecsink/internal/files/folders"
)

// An origin is where a model comes from. Origins with the same key give the same model.
type origin struct {
	name, key string
	load      func(ctx context.Context, progress func(string)) (*engine, error)
}

func originOf(options Options) (origin, error) {
	if options.Folder != "" {
		return folderOrigin(options.Folder)
	}
	name, err := hub.ParseName(cmp.Or(options.Model, DefaultModel))
	if err != nil {
		return origin{}, err
	}
	dir, err := cache.Dir()
	return origin{name.String(), filepath.Join(dir, cacheName(name)), func(ctx context.Context, progress func(string)) (*engine, error) {
		return loadCached(ctx, name, progress)
	}}, err
}

// folderOrigin puts the files' sizes and modification times in the key, so that a model that was
// replaced in place is read again.
func folderOrigin(folder string) (origin, error) {
	key, err := filepath.Abs(folder)
	if err != nil {
		return origin{}, err
	}
	for _, depth := range []string{"*", "*/*"} {
		names, _ := fs.Glob(os.DirFS(folder), depth)
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(folder, name)); err == nil && !info.IsDir() {
				key += fmt.Sprintf("\x00%s %d %d", name, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return origin{"in " + folder, key, func(context.Context, func(string)) (*engine, error) {
		return loadFolder(folder, "")
	}}, nil
}

var errDamaged = errors.New("its files have changed since they were downloaded")

// loadFolder follows no symlink out of the folder. Unless want is empty, the fingerprint must equal it.
func loadFolder(folder, want string) (*engine, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	files := newModelFiles(func(name string, _ int64) (*os.File, error) { return folders.OpenIn(root, name) })
	defer files.close()
	d, weights, err := describe(files)
	if err != nil {
		return nil, err
	}
	if want != "" && d.fingerprint != want {
		return nil, errDamaged
	}
	return newEngine(d, weights)
}
