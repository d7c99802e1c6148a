//go:build full

package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"

	"vecsink/internal/files/cache"
)

// runInstaller runs a package manager, once no other test binary does. Each keeps its
// downloads in one folder, where two that fetch the same file can spoil it.
func runInstaller(dir, program string, args ...string) error {
	locks, err := cache.Dir()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(locks, 0o755); err != nil {
		return err
	}
	turn := flock.New(filepath.Join(locks, program+".lock"))
	defer turn.Close()
	if err := turn.Lock(); err != nil {
		return err
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}
