// Package archive makes, checks and unpacks the zip files in which plugins are deployed.
package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"runtime"

	"golang.org/x/mod/semver"

	"vecsink/plugin/protocol"
)

// ManifestName is the file at the top of an archive, or of the folder that it was unpacked into.
const ManifestName = "manifest.json"

// Platform is this machine's, as manifests name it.
const Platform = runtime.GOOS + "/" + runtime.GOARCH

// A Manifest describes a plugin.
type Manifest struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	protocol.Description
	// SensitiveKeys are never shown, whatever their type.
	SensitiveKeys []string `json:"sensitive_keys"`
	// Executables has one for each platform, such as "linux/amd64".
	Executables map[string]Executable `json:"executables"`
}

// An Executable is a file of the archive.
type Executable struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
}

// ErrForeign is the error for what holds no plugin of ours.
var ErrForeign = errors.New("it holds no vecsink plugin, whose " + ManifestName + " lists executables")

// ErrJava is the error for what holds a Java plugin.
var ErrJava = errors.New("it is a Java plugin, and vecsink runs no Java")

var validName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,62}$`)

// CheckName refuses what cannot name a plugin, its module and its folder.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q is not a plugin's name, which starts with a letter and has only a-z, 0-9 and dashes", name)
	}
	return nil
}

// CheckVersion refuses what cannot be ordered.
func CheckVersion(version string) error {
	if !semver.IsValid("v" + version) {
		return fmt.Errorf("%q is not a version such as 1.2.0", version)
	}
	return nil
}

// Newer reports whether m has a higher version than other.
func (m *Manifest) Newer(other *Manifest) bool {
	return semver.Compare("v"+m.Version, "v"+other.Version) > 0
}

// Folder is the name of the folder that the plugin is installed in.
func (m *Manifest) Folder() string { return m.Name + "-" + m.Version }

// Read returns the manifest of an archive or folder, if this machine can run its plugin.
func Read(files fs.FS) (*Manifest, error) {
	const maxBytes = 1 << 20
	var m Manifest
	file, err := files.Open(ManifestName)
	if err == nil {
		defer file.Close()
		err = json.NewDecoder(io.LimitReader(file, maxBytes)).Decode(&m)
		if err != nil {
			err = fmt.Errorf("%s is not JSON of at most 1 MiB: %w", ManifestName, err)
		}
	}
	switch {
	case m.Executables == nil && holdsJava(files):
		return nil, ErrJava
	case errors.Is(err, fs.ErrNotExist), err == nil && m.Executables == nil:
		return nil, ErrForeign
	case err != nil:
		return nil, err
	}
	return &m, m.check()
}

// holdsJava looks for a jar's own manifest, and for jars where Confluent's archives and Connect's folders keep them.
func holdsJava(files fs.FS) bool {
	for _, pattern := range []string{"META-INF/MANIFEST.MF", "*.jar", "*/*.jar", "*/*/*.jar"} {
		if found, _ := fs.Glob(files, pattern); found != nil {
			return true
		}
	}
	return false
}

func checkProtocol(version int) error {
	switch {
	case version < protocol.Version:
		return fmt.Errorf("it was built for plugin protocol %d, and this vecsink speaks %d; to rebuild it, run `vecsink plugin upgrade` "+
			"and then `vecsink plugin package` in its source folder, and install the new archive", version, protocol.Version)
	case version > protocol.Version:
		return fmt.Errorf("it was built for plugin protocol %d, and this vecsink speaks %d; upgrade vecsink", version, protocol.Version)
	default:
		return nil
	}
}

func (m *Manifest) check() error {
	if err := checkProtocol(m.Protocol); err != nil {
		return err
	}
	own, runs := m.Executables[Platform]
	switch {
	case m.Class == "":
		return errors.New("its manifest names no class")
	case !runs:
		return fmt.Errorf("it has no executable for %s; package it with --platform %[1]s", Platform)
	case !fs.ValidPath(own.Path) || own.Path == ManifestName:
		return fmt.Errorf("its executable's path %q leads out of its folder", own.Path)
	}
	return errors.Join(CheckName(m.Name), CheckVersion(m.Version))
}

// Verify checks the executable in an installed plugin's folder against its checksum.
func (m *Manifest) Verify(folder string) error {
	own := m.Executables[Platform]
	file, err := os.OpenInRoot(folder, own.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	return own.copy(io.Discard, file)
}

// MaxBytes bounds an executable, which is all that is ever unpacked besides the manifest.
const MaxBytes = 512 << 20

func (e Executable) copy(to io.Writer, from io.Reader) error {
	sum, err := copySummed(to, from)
	if err == nil && sum != e.SHA256 {
		return fmt.Errorf("%s does not match its checksum, so it was damaged or changed; package and install it again", e.Path)
	}
	return err
}

var errTooLarge = fmt.Errorf("the executable is larger than the limit of %d MiB", MaxBytes>>20)

func copySummed(to io.Writer, from io.Reader) (sha string, err error) {
	hash := sha256.New()
	n, err := io.Copy(io.MultiWriter(to, hash), io.LimitReader(from, MaxBytes+1))
	if n > MaxBytes {
		err = errTooLarge
	}
	return hex.EncodeToString(hash.Sum(nil)), err
}
