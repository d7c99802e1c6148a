package archive

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/plugin/protocol"
)

// Platforms are those that vecsink is released for.
var Platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

// A Package is a plugin's source, and how to build it.
type Package struct {
	Source        string // the folder of its main package
	Name, Version string
	Platforms     []string
	Progress      io.Writer
}

// Write builds the executables and writes the archive.
func (p Package) Write(ctx context.Context, archive string) (*Manifest, error) {
	if err := errors.Join(CheckName(p.Name), CheckVersion(p.Version)); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(archive), ".packaging-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	scratch, err = filepath.Abs(scratch)
	if err != nil {
		return nil, err
	}
	m := &Manifest{Name: p.Name, Version: p.Version, SensitiveKeys: []string{}, Executables: map[string]Executable{}}
	own, err := p.build(ctx, scratch, Platform)
	if err == nil {
		err = Ask(ctx, filepath.Join(scratch, own), protocol.DescribeCommand, nil, &m.Description)
	}
	if err != nil {
		return nil, err
	}
	if err := checkProtocol(m.Protocol); err != nil {
		return nil, fmt.Errorf("%s: %w", p.Source, err)
	}
	for _, key := range m.Keys {
		if key.Type == connector.Password {
			m.SensitiveKeys = append(m.SensitiveKeys, key.Name)
		}
	}

	file, err := os.Create(filepath.Join(scratch, "archive"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	zipped := zip.NewWriter(file)
	for _, platform := range slices.Compact(slices.Sorted(slices.Values(p.Platforms))) {
		path := own
		if platform != Platform {
			path, err = p.build(ctx, scratch, platform)
			if err != nil {
				return nil, err
			}
		}
		m.Executables[platform], err = add(zipped, scratch, path)
		if err != nil {
			return nil, err
		}
	}
	entry, err := zipped.Create(ManifestName)
	if err != nil {
		return nil, err
	}
	encoder := json.NewEncoder(entry)
	encoder.SetIndent("", "  ")
	if err := errors.Join(encoder.Encode(m), zipped.Close(), file.Close()); err != nil {
		return nil, err
	}
	return m, os.Rename(file.Name(), archive)
}

// build returns the executable's path within scratch.
func (p Package) build(ctx context.Context, scratch, platform string) (string, error) {
	if !slices.Contains(Platforms, platform) && platform != Platform {
		return "", fmt.Errorf("%q is not one of the platforms: %s", platform, strings.Join(Platforms, ", "))
	}
	fmt.Fprintf(p.Progress, "Building for %s.\n", platform)
	system, processor, _ := strings.Cut(platform, "/")
	path := fmt.Sprintf("bin/%s-%s/%s", system, processor, p.Name)
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", filepath.Join(scratch, path), ".")
	build.Dir, build.Env = p.Source, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor)
	output, err := build.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("packaging builds the plugin, and needs Go for that; install it from https://go.dev/dl")
	} else if err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", p.Source, err, output)
	}
	return path, nil
}

func add(zipped *zip.Writer, folder, path string) (Executable, error) {
	source, err := os.Open(filepath.Join(folder, path))
	if err != nil {
		return Executable{}, err
	}
	defer source.Close()
	header := &zip.FileHeader{Name: path, Method: zip.Deflate}
	header.SetMode(0o755) // for those who unpack it by hand
	entry, err := zipped.CreateHeader(header)
	if err != nil {
		return Executable{}, err
	}
	sum, err := copySummed(entry, source)
	return Executable{Path: path, SHA256: sum}, err
}
