//go:build full

package testenv

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"vecsink/internal/sandbox"
)

// A daemon is a server that refuses to run as root, with a folder and ports of its own.
// Under root it runs as nobody, who cannot read root's cache folder, so its programs are
// mirrored into its own.
type daemon struct {
	dir   string
	ports *sandbox.PortBlock
}

const nobody = "65534"

// StoreCPUs names the environment variable that holds PostgreSQL and the search servers to a list of cores, on Linux.
const StoreCPUs = "VECSINK_TEST_STORE_CPUS"

// newDaemon hands cleanUp what has to be undone once the server is no longer needed.
func newDaemon(name string, cleanUp func(func())) (*daemon, error) {
	dir, err := os.MkdirTemp("", "vecsink-"+name+"-")
	if err != nil {
		return nil, err
	}
	cleanUp(func() { _ = os.RemoveAll(dir) })
	ports, err := sandbox.ReservePorts()
	if err != nil {
		return nil, err
	}
	cleanUp(ports.Close)
	return &daemon{dir: dir, ports: ports}, disown(dir)
}

func disown(path string) error {
	const id = 65534 // nobody
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, id, id)
}

func (d *daemon) path(parts ...string) string {
	return filepath.Join(append([]string{d.dir}, parts...)...)
}

// mirror makes a folder's files appear under to, as hard links where it can.
func (d *daemon) mirror(from, to string) error {
	return filepath.WalkDir(from, func(source string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := d.path(to, source[len(from):])
		switch {
		case entry.IsDir():
			return errors.Join(os.MkdirAll(target, 0o755), disown(target))
		case entry.Type() == fs.ModeSymlink:
			link, err := os.Readlink(source)
			return errors.Join(err, os.Symlink(link, target))
		}
		const readableByAll = 0o004
		if info, err := entry.Info(); err == nil && info.Mode()&readableByAll != 0 && os.Link(source, target) == nil {
			return nil
		}
		data, err := os.ReadFile(source)
		return errors.Join(err, os.WriteFile(target, data, 0o755))
	})
}

// write replaces a file, and leaves alone the one in the cache that it may be linked to.
func (d *daemon) write(name, text string) error {
	return errors.Join(os.RemoveAll(d.path(name)), os.WriteFile(d.path(name), []byte(text), 0o644))
}

func (d *daemon) command(program string, args ...string) *exec.Cmd {
	if os.Geteuid() == 0 {
		program, args = "setpriv", append([]string{"--reuid", nobody, "--regid", nobody, "--clear-groups", program}, args...)
	}
	cmd := commandOn(os.Getenv(StoreCPUs), program, args...)
	cmd.Dir, cmd.Env = d.dir, []string{"PATH=/usr/bin:/bin", "HOME=" + d.dir, "TMPDIR=" + d.dir}
	return cmd
}

// commandOn holds the program to a list of cores, unless that is empty.
func commandOn(cpus, program string, args ...string) *exec.Cmd {
	if cpus == "" {
		return exec.Command(program, args...)
	}
	return exec.Command("taskset", append([]string{"--cpu-list", cpus, program}, args...)...)
}
