package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/internal/sandbox"
)

// Timeout bounds a wait for a process or a server. It is generous, and says nothing about speed.
const Timeout = 90 * time.Second

// A Process is a running command that ends with its test.
type Process struct {
	*sandbox.Process
	t       testing.TB
	cmd     *exec.Cmd
	LogPath string
}

// Run starts the command. If the test fails, its output is shown.
func Run(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	output, err := os.CreateTemp(t.TempDir(), "output")
	require.NoError(t, err)
	cmd.Stdout, cmd.Stderr = output, output
	started, err := sandbox.StartProcess(cmd)
	require.NoError(t, errors.Join(err, output.Close()))
	p := &Process{Process: started, t: t, cmd: cmd, LogPath: output.Name()}
	t.Cleanup(func() {
		p.Kill()
		if log := p.Log(); t.Failed() || strings.Contains(log, "DATA RACE") {
			t.Errorf("output of %v:\n%s", cmd.Args, log[max(0, len(log)-20_000):])
		}
	})
	return p
}

// Log returns the output so far.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.LogPath)
	require.NoError(p.t, err)
	return string(text)
}

// AwaitLog returns the submatches of the pattern, once the output has it.
func (p *Process) AwaitLog(pattern string) (match []string) {
	p.t.Helper()
	Eventually(p.t, Timeout, func() error {
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.Log())
		if match == nil {
			return fmt.Errorf("the output does not match %q", pattern)
		}
		return nil
	})
	return match
}

// Exit waits for the process to end, and returns how it did.
func (p *Process) Exit() error {
	p.t.Helper()
	select {
	case <-p.Done():
	case <-time.After(Timeout):
		p.t.Fatal("the process does not end")
	}
	return p.Wait()
}

// Signal sends a signal to the process, which must not have ended.
func (p *Process) Signal(s os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(s))
}
