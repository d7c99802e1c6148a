package local

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
)

const (
	maxJSONBytes    = 64 << 20
	maxWeightsBytes = 8 << 30
)

// plainPath matches relative paths that mean the same on disk and in a URL, and cannot leave the model's folder.
var plainPath = regexp.MustCompile(`^(\w[\w.-]*/)?\w[\w.-]*$`)

// modelFiles reads a model's files, and computes a fingerprint over all that it has read.
type modelFiles struct {
	// fetch returns [fs.ErrNotExist] for a file that the model lacks. It may reject a file larger than limit bytes.
	fetch  func(name string, limit int64) (*os.File, error)
	opened []*os.File
	digest hash.Hash
}

func newModelFiles(fetch func(name string, limit int64) (*os.File, error)) *modelFiles {
	return &modelFiles{fetch: fetch, digest: sha256.New()}
}

// open returns a file's content, which can be read until close.
func (f *modelFiles) open(name string, limit int64) (*io.SectionReader, error) {
	if !plainPath.MatchString(name) {
		return nil, fmt.Errorf("%q is not a plain path within the model's folder", name)
	}
	file, err := f.fetch(name, limit)
	if err != nil {
		return nil, err
	}
	f.opened = append(f.opened, file)
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", name, limit)
	}
	fmt.Fprintf(f.digest, "%s %d\n", name, info.Size())
	_, err = io.Copy(f.digest, io.NewSectionReader(file, 0, info.Size()))
	return io.NewSectionReader(file, 0, info.Size()), err
}

// parse passes the content of a JSON file to use.
func (f *modelFiles) parse(name string, use func(data []byte) error) error {
	content, err := f.open(name, maxJSONBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("it has no %s: %w", name, err)
	}
	if err != nil {
		return err
	}
	data, err := io.ReadAll(content)
	if err == nil {
		err = use(bytes.TrimPrefix(data, []byte("\uFEFF")))
	}
	if err != nil && strings.HasPrefix(string(data[:min(len(data), 64)]), "version https://git-lfs") {
		return fmt.Errorf("%s is a Git LFS pointer: run git lfs pull", name)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (f *modelFiles) decode(name string, into any) error {
	return f.parse(name, func(data []byte) error { return json.Unmarshal(data, into) })
}

func (f *modelFiles) decodeIfPresent(name string, into any) error {
	if err := f.decode(name, into); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (f *modelFiles) fingerprint() string { return fmt.Sprintf("%.16x", f.digest.Sum(nil)) }

func (f *modelFiles) close() {
	for _, file := range f.opened {
		file.Close()
	}
}
