//go:build full

package testenv

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/internal/sandbox"
)

// Valkey starts a real server that keeps nothing on disk, and returns its host:port.
func Valkey(t testing.TB) string {
	t.Helper()
	env, err := Conda("valkey-server=9.1.0")
	require.NoError(t, err)
	ports, err := sandbox.ReservePorts()
	require.NoError(t, err)
	t.Cleanup(ports.Close)
	server, err := sandbox.StartProcess(exec.Command(filepath.Join(env, "bin", "valkey-server"),
		"--bind", "127.0.0.1", "--port", strconv.Itoa(ports.Port(0)), "--save", "", "--dir", t.TempDir()))
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	address := fmt.Sprint("127.0.0.1:", ports.Port(0))
	Eventually(t, time.Minute, func() error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			err = conn.Close()
		}
		return err
	})
	return address
}

// HashLength returns the number of fields in one of a Valkey server's hashes.
func HashLength(t testing.TB, address, key string) (length int) {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "HLEN %q\r\n", key)
	require.NoError(t, err)
	_, err = fmt.Fscanf(conn, ":%d", &length)
	require.NoError(t, err)
	return length
}
