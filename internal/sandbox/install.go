package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"vecsink/internal/files/cache"
)

// WeaviateVersion is the release that the sandbox runs.
const WeaviateVersion = "v1.35.2"

const weaviatePackage = "github.com/weaviate/weaviate/cmd/weaviate-server"

// InstallWeaviate returns the path of a Weaviate server binary in [cache.Dir].
// The first call builds it from source, which takes minutes, and reports to
// progress, which may be nil. Several processes may call it at once.
func InstallWeaviate(ctx context.Context, progress io.Writer) (path string, err error) {
	return InstallWeaviateVersion(ctx, WeaviateVersion, progress)
}

// InstallWeaviateVersion is [InstallWeaviate] for any release, such as "v1.29.0".
func InstallWeaviateVersion(ctx context.Context, version string, progress io.Writer) (path string, err error) {
	if progress == nil {
		progress = io.Discard
	}
	name := fmt.Sprintf("weaviate-%s-%s-%s", version, runtime.GOOS, runtime.GOARCH)
	waiting := func() { fmt.Fprintln(progress, "Waiting for another process that is building Weaviate.") }
	return cache.Entry(ctx, name, waiting, func(scratch string) (string, error) {
		return filepath.Join(scratch, "weaviate-server"), buildWeaviate(ctx, version, scratch, progress)
	})
}

func buildWeaviate(ctx context.Context, version, dir string, progress io.Writer) error {
	goTool, err := exec.LookPath("go")
	if err != nil {
		return fmt.Errorf("the sandbox builds Weaviate from source and needs Go for that; install it from https://go.dev/dl and run this again: %w", err)
	}
	fmt.Fprintf(progress, "Building Weaviate %s from source. This takes a few minutes, once; the result is kept in %s.\n",
		version, filepath.Dir(dir))

	report := newBuildReport(progress)
	cmd := exec.Command(goTool, "install", "-v", weaviatePackage+"@"+version)
	cmd.Dir = dir
	// GOTMPDIR keeps the files of a cancelled build where they will be removed.
	cmd.Env = append(os.Environ(), "GOBIN="+dir, "GOTMPDIR="+dir, "GOWORK=off", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	cmd.Stdout, cmd.Stderr = report, report
	build, err := StartProcess(cmd)
	if err != nil {
		return fmt.Errorf("build Weaviate: %w", err)
	}
	defer report.finish()

	ticker := time.NewTicker(report.interval())
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			report.show()
		case <-ctx.Done():
			build.Kill()
			return fmt.Errorf("build Weaviate: %w", ctx.Err())
		case <-build.Done():
			if err := build.Wait(); err != nil {
				return fmt.Errorf("build Weaviate: go install: %w\n%s", err, report.messages())
			}
			return nil
		}
	}
}
