package sandbox_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/internal/sandbox"
	"vecsink/test/testenv"
)

const parentRole = "VECSINK_TEST_PARENT"

func TestMain(m *testing.M) {
	if os.Getenv(parentRole) == "" {
		m.Run()
		return
	}
	// Start a child that prints its own and a grandchild's ID, and never clean up.
	cmd := exec.Command("/bin/sh", "-c", `sleep 600 & echo $$ $!; wait`)
	cmd.Stdout = os.Stdout
	if _, err := sandbox.StartProcess(cmd); err != nil {
		panic(err)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func TestChildrenDieWithTheirParent(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			parent := exec.CommandContext(t.Context(), os.Args[0])
			parent.Env = append(os.Environ(), parentRole+"=1")
			_, err := parent.StdinPipe()
			require.NoError(t, err)
			output, err := parent.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, parent.Start())
			var child, grandchild int
			_, err = fmt.Fscan(output, &child, &grandchild)
			require.NoError(t, err)
			require.True(t, running(t, child) && running(t, grandchild))

			require.NoError(t, parent.Process.Signal(signal))
			require.Error(t, parent.Wait())
			awaitGone(t, child)
			awaitGone(t, grandchild)
		})
	}
}

func TestStopKillsAChildThatWillNotExit(t *testing.T) {
	cmd := exec.Command("/bin/sh", "-c", `trap '' TERM; echo ready; sleep 600`)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	process, err := sandbox.StartProcess(cmd)
	require.NoError(t, err)
	_, err = fmt.Fscan(output, new(string))
	require.NoError(t, err)

	process.Stop(50 * time.Millisecond)
	assert.EqualError(t, process.Wait(), "signal: killed")
}

// running is false for a zombie too: in a container nothing may reap orphans.
func running(t *testing.T, pid int) bool {
	t.Helper()
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
		return !strings.Contains(string(stat), ") Z ")
	}
	process, err := os.FindProcess(pid)
	require.NoError(t, err)
	return process.Signal(syscall.Signal(0)) == nil
}

func awaitGone(t *testing.T, pid int) {
	t.Helper()
	testenv.Eventually(t, 10*time.Second, func() error {
		if running(t, pid) {
			return fmt.Errorf("process %d is running", pid)
		}
		return nil
	})
}
