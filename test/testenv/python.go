//go:build full

package testenv

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/files/cache"
)

// Python returns an interpreter that has the packages of a folder's requirements.txt.
// They are installed into the cache folder on first use.
func Python(t testing.TB, dir string) string {
	t.Helper()
	requirements := filepath.Join(dir, "requirements.txt")
	text, err := os.ReadFile(requirements)
	require.NoError(t, err)
	name := fmt.Sprintf("python-%.6x", sha256.Sum256(text))
	venv, err := cache.Entry(t.Context(), name, nil, func(scratch string) (string, error) {
		venv := filepath.Join(scratch, "venv")
		for _, args := range [][]string{
			{"python3", "-m", "venv", venv},
			{filepath.Join(venv, "bin", "python"), "-m", "pip", "install", "--quiet", "-r", requirements},
		} {
			if output, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput(); err != nil {
				return "", fmt.Errorf("%v: %w\n%s", args, err, output)
			}
		}
		return venv, nil
	})
	require.NoError(t, err)
	return filepath.Join(venv, "bin", "python")
}
