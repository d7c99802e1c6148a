package archive_test

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/plugins/archive"
)

// The manifest as plugins already have it.
func manifest(name, path string) string {
	return fmt.Sprintf(`{"name": %q, "version": "1.0.0", "protocol": 2, "class": "Own", "sensitive_keys": [],
		"executables": {%q: {"path": %q, "sha256": "%x"}}}`, name, archive.Platform, path, sha256.Sum256([]byte("code")))
}

func zipOf(t *testing.T, files map[string]string) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "plugin.zip"))
	require.NoError(t, err)
	zipped := zip.NewWriter(file)
	for name, content := range files {
		header := &zip.FileHeader{Name: name, UncompressedSize64: uint64(len(content)), CompressedSize64: uint64(len(content))}
		if content == "huge" {
			header.UncompressedSize64 = archive.MaxBytes + 1
		}
		entry, err := zipped.CreateRaw(header)
		require.NoError(t, err)
		_, err = entry.Write([]byte(content))
		require.NoError(t, err)
	}
	require.NoError(t, zipped.Close())
	require.NoError(t, file.Close())
	return file.Name()
}

func filesIn(t *testing.T, folder string) (files []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func TestOnlyTheManifestAndOneExecutableAreUnpacked(t *testing.T) {
	top := t.TempDir()
	zipped := zipOf(t, map[string]string{"manifest.json": manifest("own", "bin/own"), "bin/own": "code", "../../outside": "x", "/rooted": "x", "extra": "huge"})
	for range 2 {
		m, folder, err := archive.Install(zipped, filepath.Join(top, "a", "plugins"))
		require.NoError(t, err)
		require.NoError(t, m.Verify(folder))
		require.Equal(t, []string{"a/plugins/own-1.0.0/bin/own", "a/plugins/own-1.0.0/manifest.json"}, filesIn(t, top))
	}
}

func TestABadArchiveLeavesNothing(t *testing.T) {
	good := manifest("own", "own")
	for cause, files := range map[string]map[string]string{
		"leads out of its folder":   {"manifest.json": manifest("own", "../../own"), "../../own": "code"},
		"is not a plugin's name":    {"manifest.json": manifest("../own", "own"), "own": "code"},
		"is not a version":          {"manifest.json": strings.Replace(good, "1.0.0", "1/../..", 1), "own": "code"},
		"limit of 512 MiB":          {"manifest.json": good, "own": "huge"},
		"does not match its checks": {"manifest.json": good, "own": "edoc"},
		"vecsink plugin upgrade":    {"manifest.json": strings.Replace(good, `"protocol": 2`, `"protocol": 1`, 1), "own": "code"},
		"speaks 2; upgrade vecsink": {"manifest.json": strings.Replace(good, `"protocol": 2`, `"protocol": 3`, 1), "own": "code"},
		"has no executable for":     {"manifest.json": strings.Replace(good, archive.Platform, "plan9/386", 1), "own": "code"},
		"is not JSON":               {"manifest.json": "{"},
		"holds no vecsink plugin":   {"README.md": "text"},
		"is a Java plugin":          {"jdbc-10.8.0/manifest.json": `{"name": "jdbc"}`, "jdbc-10.8.0/lib/jdbc.jar": "x"},
	} {
		top := t.TempDir()
		_, _, err := archive.Install(zipOf(t, files), filepath.Join(top, "a", "plugins"))
		require.ErrorContains(t, err, cause)
		require.Empty(t, filesIn(t, top), cause)
	}
}
