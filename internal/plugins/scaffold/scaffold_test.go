package scaffold

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink"
	"vecsink/internal/plugins/archive"
)

func TestTheSDKNeedsNothingElseOfOursAndOnlyItsListedModules(t *testing.T) {
	copied := map[string]bool{}
	require.NoError(t, fs.WalkDir(vecsink.SDK, ".", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".go" {
			copied["vecsink/"+path.Dir(name)] = true
		}
		return err
	}))
	packages := slices.Sorted(maps.Keys(copied))
	require.Equal(t, []string{"vecsink/connector", "vecsink/connector/sinktest", "vecsink/plugin", "vecsink/plugin/protocol", "vecsink/record"}, packages)

	modules := map[string]bool{}
	for _, platform := range archive.Platforms {
		system, processor, _ := strings.Cut(platform, "/")
		list := exec.Command("go", append([]string{"list", "-deps", "-f={{with .Module}}{{.Path}} {{$.ImportPath}}{{end}}"}, packages...)...)
		list.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+processor)
		output, err := list.Output()
		require.NoError(t, err)
		for line := range strings.Lines(string(output)) {
			module, pkg, _ := strings.Cut(strings.TrimSpace(line), " ")
			if module == "vecsink" {
				require.True(t, copied[pkg], "the SDK imports %s", pkg)
			} else if module != "" {
				modules[module] = true
			}
		}
	}
	require.Equal(t, slices.Sorted(maps.Keys(modules)), sdkModules)
}

func TestUpgradeReplacesOnlyACopyOfTheSDK(t *testing.T) {
	folder := t.TempDir()
	require.ErrorContains(t, Upgrade(t.Context(), folder), "has no copy of the SDK")

	require.NoError(t, writeFiles(folder, map[string][]byte{
		"go.mod":                           []byte("module example.com/own\n"),
		"main.go":                          []byte("package main\n\nfunc main() {}\n"),
		sdkFolder + "/go.mod":              []byte("module vecsink\n"),
		sdkFolder + "/record/old.go":       nil,
		sdkFolder + "/cmd/vecsink/main.go": nil,
	}))
	require.ErrorContains(t, Upgrade(t.Context(), folder), "whole checkout")
	require.FileExists(t, filepath.Join(folder, sdkFolder, "record/old.go"))

	require.NoError(t, os.RemoveAll(filepath.Join(folder, sdkFolder, "cmd")))
	require.NoError(t, Upgrade(t.Context(), folder))
	require.NoFileExists(t, filepath.Join(folder, sdkFolder, "record/old.go"))
	require.FileExists(t, filepath.Join(folder, sdkFolder, "plugin/protocol/sink.proto"))
	require.NoFileExists(t, filepath.Join(folder, sdkFolder, "plugin/json_test.go"))
	require.FileExists(t, filepath.Join(folder, "main.go"))
}
