//go:build full

package testenv

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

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

func newDaemon(name string) (*daemon, error) {
	dir, err := os.MkdirTemp("", "vecsink-"+name+"-")
	if err != nil {
		return nil, err
	}
	onExit(func() { _ = os.RemoveAll(dir) })
	ports, err := sandbox.ReservePorts()
	if err != nil {
		return nil, err
	}
	onExit(ports.Close)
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
	program = d.path(program)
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

// start returns once ready does.
func (d *daemon) start(cmd *exec.Cmd, stop func(*sandbox.Process), ready func() error) error {
	log, err := os.Create(d.path("output.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	server, err := sandbox.StartProcess(cmd)
	if err != nil {
		return err
	}
	onExit(func() { stop(server) })
	if err := await(server, ready); err != nil {
		return fmt.Errorf("start %s: %w; its log ends:\n%s", filepath.Base(d.dir), err, sandbox.LogTail(log.Name()))
	}
	return nil
}

func await(server *sandbox.Process, ready func() error) error {
	const limit = 10 * time.Minute
	timeout := time.After(limit)
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-server.Done():
			return errors.Join(errors.New("the server exited"), server.Wait())
		case <-timeout:
			return fmt.Errorf("not ready after %s: %w", limit, err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}
