// Package host finds the plugins in plugin.path, and runs each as a sink.
package host

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/files/cache"
	"vecsink/internal/plugins/archive"
)

// PathKey is the worker's key that lists the folders with plugins.
var PathKey = connector.Key{
	Name: "plugin.path", Type: connector.List,
	Doc: "Folders whose archives and subfolders hold plugins. They are read when the worker starts. Java plugins are skipped.",
}

// A Found is what Find makes of one entry of a folder in plugin.path.
type Found struct {
	Path     string
	Manifest *archive.Manifest // nil if it has none of ours
	// Skipped says why the plugin is not used, or is nil.
	Skipped error

	folder string // where it is unpacked
}

// Find looks through the folders. Of plugins with one class the newest is used, unless
// that class is among builtin.
func Find(ctx context.Context, folders []string, builtin []connector.Plugin[connector.Sink]) []*Found {
	var all []*Found
	for _, folder := range folders {
		entries, err := os.ReadDir(folder)
		if err != nil {
			all = append(all, &Found{Path: folder, Skipped: err})
		}
		if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == archive.ManifestName }) {
			all = append(all, examine(ctx, folder))
			continue
		}
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") {
				all = append(all, examine(ctx, filepath.Join(folder, entry.Name())))
			}
		}
	}
	newest := map[string]*Found{}
	for _, found := range all {
		if found.Skipped != nil {
			continue
		}
		class := found.Manifest.Class
		if _, taken := configparser.Lookup(builtin, class); taken {
			found.Skipped = fmt.Errorf("the class %s is built in", class)
		} else if other := newest[class]; other == nil || found.Manifest.Newer(other.Manifest) {
			newest[class] = found
		}
	}
	for _, found := range all {
		if found.Skipped == nil {
			if used := newest[found.Manifest.Class]; used != found {
				found.Skipped = fmt.Errorf("version %s in %s is used instead", used.Manifest.Version, used.Path)
			}
		}
	}
	return all
}

func examine(ctx context.Context, path string) *Found {
	found := &Found{Path: path}
	found.Skipped = found.load(ctx)
	return found
}

func (f *Found) load(ctx context.Context) error {
	info, err := os.Stat(f.Path)
	extension := strings.ToLower(filepath.Ext(f.Path))
	switch {
	case err != nil:
	case info.IsDir():
		f.folder, err = filepath.Abs(f.Path)
	case extension == ".zip":
		f.folder, err = unpacked(ctx, f.Path)
	case extension == ".jar":
		err = archive.ErrJava
	default:
		err = archive.ErrForeign
	}
	if err != nil {
		return err
	}
	manifest, err := archive.Read(os.DirFS(f.folder))
	if err != nil {
		return err
	}
	f.Manifest = manifest
	return manifest.Verify(f.folder)
}

// unpacked returns the archive's copy in the cache, as plugin.path may be read-only.
func unpacked(ctx context.Context, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return cache.Entry(ctx, fmt.Sprintf("plugin-%.16x", hash.Sum(nil)), nil, func(scratch string) (string, error) {
		folder := filepath.Join(scratch, "plugin")
		_, err := archive.Unpack(path, folder)
		return folder, err
	})
}

// Load returns the table with the plugins that a worker's keys lead to, and a message for each that is skipped.
func Load(ctx context.Context, plugins connector.Plugins, workerKeys map[string]string) (_ connector.Plugins, skipped []string) {
	for _, found := range Find(ctx, connector.SplitList(workerKeys[PathKey.Name]), plugins.Sinks) {
		switch {
		case found.Skipped == nil:
			plugins.Sinks = append(slices.Clip(plugins.Sinks), found.Sink())
		case errors.Is(found.Skipped, archive.ErrForeign) && !strings.EqualFold(filepath.Ext(found.Path), ".zip"): // such as a README
		default:
			skipped = append(skipped, fmt.Sprintf("skipping %s in %s: %v", found.Path, PathKey.Name, found.Skipped))
		}
	}
	return plugins, skipped
}
