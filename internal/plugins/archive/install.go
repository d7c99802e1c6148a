package archive

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Install unpacks an archive into a folder of its own within parent, in place of the same
// version if that is there. A failure leaves nothing behind.
func Install(archive, parent string) (m *Manifest, folder string, err error) {
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return nil, "", err
	}
	scratch, err := os.MkdirTemp(parent, ".installing-") // workers ignore names that start with a dot
	if err != nil {
		return nil, "", err
	}
	defer os.RemoveAll(scratch)
	fresh := filepath.Join(scratch, "new")
	m, err = Unpack(archive, fresh)
	if err != nil {
		return nil, "", err
	}
	folder = filepath.Join(parent, m.Folder())
	if _, err := Read(os.DirFS(folder)); err == nil {
		if err := os.Rename(folder, filepath.Join(scratch, "old")); err != nil {
			return nil, "", err
		}
	}
	if err := os.Rename(fresh, folder); err != nil {
		return nil, "", fmt.Errorf("%s is in the way; remove it: %w", folder, err)
	}
	return m, folder, nil
}

// Unpack makes a folder of an archive's manifest and this platform's executable. No other
// entry is read, so none can be written outside the folder.
func Unpack(archive, folder string) (*Manifest, error) {
	zipped, err := zip.OpenReader(archive)
	if errors.Is(err, zip.ErrFormat) {
		return nil, errors.New("it is not a zip file; make one with `vecsink plugin package`")
	} else if err != nil {
		return nil, err
	}
	defer zipped.Close()
	m, err := Read(zipped)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(folder, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := m.Executables[Platform].unpack(zipped, root); err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return nil, err
	}
	return m, root.WriteFile(ManifestName, text, 0o644)
}

func (e Executable) unpack(from fs.FS, to *os.Root) error {
	source, err := from.Open(e.Path)
	if err != nil {
		return err
	}
	defer source.Close()
	if info, err := source.Stat(); err == nil && info.Size() > MaxBytes {
		return errTooLarge
	}
	if err := to.MkdirAll(path.Dir(e.Path), 0o755); err != nil {
		return err
	}
	target, err := to.OpenFile(e.Path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o755)
	if err != nil {
		return err
	}
	return errors.Join(e.copy(target, source), target.Close())
}
