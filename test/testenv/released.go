//go:build full

package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/files/cache"
)

// FormatVersion1 is the commit whose stored data every later one must open.
const FormatVersion1 = "37b528b"

// ReleasedBinary returns the path of the vecsink command as a commit of this repository has it.
// It is built into the cache folder on first use, which needs the repository's history.
func ReleasedBinary(t testing.TB, commit string) string {
	t.Helper()
	path, err := cache.Entry(context.Background(), "vecsink-"+commit, nil, func(scratch string) (string, error) {
		source, binary := filepath.Join(scratch, "source"), filepath.Join(scratch, "vecsink")
		if err := os.Mkdir(source, 0o755); err != nil {
			return "", err
		}
		const script = `cd "$(git rev-parse --show-toplevel)" && git archive --output="$2.tar" "$1" && cd "$2" && tar -xf "$2.tar" && go build -buildvcs=false -o "$3" ./cmd/vecsink`
		cmd := exec.Command("sh", "-c", script, "sh", commit, source, binary)
		cmd.Dir = packageDir
		if output, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build commit %s, which a shallow clone lacks: %w\n%s", commit, err, output)
		}
		return binary, nil
	})
	require.NoError(t, err)
	return path
}
