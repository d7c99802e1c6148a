package scaffold

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/mod/modfile"
)

// Upgrade replaces the copy of the SDK in a plugin's module with this version's, and tidies the module.
func Upgrade(ctx context.Context, folder string) error {
	current := filepath.Join(folder, sdkFolder)
	text, err := os.ReadFile(filepath.Join(current, "go.mod"))
	if err != nil || modfile.ModulePath(text) != "vecsink" {
		return fmt.Errorf("%s has no copy of the SDK in %s, as a module from `vecsink plugin new` has; "+
			"if its go.mod replaces vecsink with a checkout, update that checkout and run `go mod tidy`", folder, sdkFolder)
	}
	if _, err := os.Stat(filepath.Join(current, "cmd")); err == nil {
		return fmt.Errorf("%s is a whole checkout of vecsink; update it and run `go mod tidy`", current)
	}
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("upgrading tidies the module, and needs Go for that; install it from https://go.dev/dl")
	}
	if err := replaceSDK(current); err != nil {
		return err
	}
	tidy := exec.CommandContext(ctx, "go", "mod", "tidy")
	tidy.Dir = folder
	if output, err := tidy.CombinedOutput(); err != nil {
		return fmt.Errorf("the SDK is upgraded, but `go mod tidy` failed: %w\n%s", err, output)
	}
	return nil
}

// replaceSDK writes the new copy whole before it moves the old one away.
func replaceSDK(current string) error {
	files, err := sdkFiles()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(current), ".upgrading-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	fresh := filepath.Join(scratch, "new")
	if err := writeFiles(fresh, files); err != nil {
		return err
	}
	if err := os.Rename(current, filepath.Join(scratch, "old")); err != nil {
		return err
	}
	return os.Rename(fresh, current)
}
