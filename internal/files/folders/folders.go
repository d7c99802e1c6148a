// Package folders opens the files that a connector's config names, and only within the
// folders that the worker allows. Links are followed within an allowed folder, as
// Kubernetes mounts need, but not out of it.
package folders

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Key is the worker's key that lists the folders.
const Key = "connector.file.folders"

// Allowed lists the folders, as connector.Host.Folders does. A relative one, like a
// relative path, starts at the worker's working directory.
type Allowed []string

// Check refuses a path that is in none of the folders. It reads nothing, so it suits validation.
func (a Allowed) Check(path string) error {
	_, _, err := a.locate(path)
	return err
}

// locate returns the outermost folder that holds the path, and the way from there.
func (a Allowed) locate(path string) (folder, inside string, err error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", "", err
	}
	for _, allowed := range a {
		allowed, err = filepath.Abs(allowed)
		if err != nil {
			return "", "", err
		}
		if way, err := filepath.Rel(allowed, absolute); err == nil && filepath.IsLocal(way) && (folder == "" || len(allowed) < len(folder)) {
			folder, inside = allowed, way
		}
	}
	if folder == "" {
		return "", "", fmt.Errorf("%s is in no folder that the worker allows; add its folder to the worker's %s", path, Key)
	}
	return folder, inside, nil
}

func within[T any](a Allowed, path string, open func(root *os.Root, inside string) (T, error)) (opened T, err error) {
	folder, inside, err := a.locate(path)
	if err != nil {
		return opened, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return opened, err
	}
	defer root.Close()
	opened, err = open(root, inside)
	if err != nil {
		err = fmt.Errorf("in %s: %w", folder, err)
	}
	return opened, err
}

// Open opens a regular file for reading. It does not wait on a pipe or a device.
func (a Allowed) Open(path string) (*os.File, error) { return within(a, path, OpenIn) }

// OpenRoot opens a folder, from which nothing outside that folder can be reached.
func (a Allowed) OpenRoot(path string) (*os.Root, error) { return within(a, path, (*os.Root).OpenRoot) }

// OpenIn is [Allowed.Open] for a file in a folder that is already open.
func OpenIn(root *os.Root, name string) (*os.File, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return file, nil
}
