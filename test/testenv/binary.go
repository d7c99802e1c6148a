package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
)

// packageDir is inside the module. It is read before any test can change folder.
var packageDir, _ = os.Getwd()

var (
	plainBinary = shared(func() (string, error) { return buildBinary() })
	raceBinary  = shared(func() (string, error) { return buildBinary("-race") })
)

// Binary returns the path of the vecsink command, built once for the test
// binary, with the race detector if the tests run with it.
func Binary(t testing.TB) string {
	t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return raceBinary(t)
	}
	return plainBinary(t)
}

// PlainBinary is [Binary] without the race detector, for measuring speed or memory.
func PlainBinary(t testing.TB) string {
	t.Helper()
	return plainBinary(t)
}

func buildBinary(flags ...string) (string, error) {
	dir, err := os.MkdirTemp("", "vecsink-binary-")
	if err != nil {
		return "", err
	}
	onExit(func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, "vecsink")
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", path}, flags, []string{"vecsink/cmd/vecsink"})...)
	cmd.Dir = packageDir
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build vecsink: %w\n%s", err, output)
	}
	return path, nil
}
