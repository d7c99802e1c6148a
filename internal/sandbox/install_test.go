package sandbox_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"vecsink/internal/sandbox"
	"vecsink/test/testenv"
)

// fakeGo gives the test an empty cache and a go command that runs script, in
// which $NOTES is the file whose path is returned.
func fakeGo(t *testing.T, script string) (cache, notes string) {
	t.Helper()
	bin, cache := t.TempDir(), t.TempDir()
	notes = filepath.Join(bin, "notes")
	require.NoError(t, os.WriteFile(filepath.Join(bin, "go"), []byte("#!/bin/sh\n"+script), 0o755))
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("VECSINK_CACHE_DIR", cache)
	t.Setenv("NOTES", notes)
	return cache, notes
}

func assertOnlyLockIn(t *testing.T, cache string) {
	t.Helper()
	entries, err := os.ReadDir(cache)
	require.NoError(t, err)
	for _, entry := range entries {
		assert.Equal(t, ".lock", filepath.Ext(entry.Name()), entry.Name())
	}
}

func TestParallelInstallsBuildOnce(t *testing.T) {
	_, notes := fakeGo(t, `echo "$@" >> "$NOTES"; printf half > "$GOBIN/weaviate-server"; sleep 0.3; printf whole > "$GOBIN/weaviate-server"`)
	var installs errgroup.Group
	for range 4 {
		installs.Go(func() error {
			path, err := sandbox.InstallWeaviate(t.Context(), nil)
			content, _ := os.ReadFile(path)
			assert.Equal(t, "whole", string(content))
			return err
		})
	}
	require.NoError(t, installs.Wait())
	calls, err := os.ReadFile(notes)
	require.NoError(t, err)
	assert.Equal(t, "install -v github.com/weaviate/weaviate/cmd/weaviate-server@v1.35.2\n", string(calls))
}

func TestFailedInstallShowsProgressAndCause(t *testing.T) {
	cache, _ := fakeGo(t, `touch "$GOBIN/weaviate-server"
		printf 'go: downloading a v1\ngo: downloading b v2\nfmt\na/b\na/' >&2; printf 'c\nlink: no space left\n' >&2; exit 1`)
	var progress bytes.Buffer
	_, err := sandbox.InstallWeaviate(t.Context(), &progress)
	assert.EqualError(t, err, "build Weaviate: go install: exit status 1\nlink: no space left")
	assert.Contains(t, progress.String(), "2 modules downloaded, 3 packages compiled")
	assert.NotContains(t, progress.String(), "\r")
	assertOnlyLockIn(t, cache)
}

func TestCancelledInstallLeavesNoCompiler(t *testing.T) {
	cache, notes := fakeGo(t, `sleep 600 & echo $! > "$NOTES"; wait`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var install errgroup.Group
	install.Go(func() error {
		_, err := sandbox.InstallWeaviate(ctx, nil)
		return err
	})
	var compiler int
	testenv.Eventually(t, 10*time.Second, func() error {
		text, _ := os.ReadFile(notes)
		_, err := fmt.Sscan(string(text), &compiler)
		return err
	})

	cancel()
	require.ErrorIs(t, install.Wait(), context.Canceled)
	awaitGone(t, compiler)
	assertOnlyLockIn(t, cache)
}

func TestInstallWithoutGo(t *testing.T) {
	t.Setenv("VECSINK_CACHE_DIR", t.TempDir())
	t.Setenv("PATH", "")
	_, err := sandbox.InstallWeaviate(t.Context(), nil)
	assert.ErrorContains(t, err, "needs Go")
}
