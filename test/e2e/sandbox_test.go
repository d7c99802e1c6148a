package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// sandboxCommand gives the command a temporary folder of its own, and a check that it leaves nothing behind.
func sandboxCommand(t *testing.T, args ...string) (cmd *exec.Cmd, requireClean func()) {
	scratch := t.TempDir()
	cmd = exec.Command(testenv.Binary(t), args...)
	cmd.Env = append(os.Environ(), "TMPDIR="+scratch)
	return cmd, func() {
		left, err := os.ReadDir(scratch)
		require.NoError(t, err)
		require.Empty(t, left)
		// Weaviate's environment names its data folder.
		processes, err := exec.Command("ps", "axeww").Output()
		require.NoError(t, err)
		require.False(t, strings.Contains(string(processes), scratch), "a process is left")
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	cmd, requireClean := sandboxCommand(t, "demo")
	p := run(t, cmd)
	require.NoError(t, p.exit())
	_, end, _ := strings.Cut(p.log(), "4. Delete")
	require.Regexp(t, idOf("lamp")+` +Desk lamp +19.99`, end)
	require.NotContains(t, end, "Armchair")
	require.Regexp(t, `outdoors\n.*Camping lantern.*\n.*Desk lamp`, end)
	requireClean()
}

var freePorts = []string{"--kafka-port=0", "--registry-port=0", "--weaviate-port=0", "--weaviate-grpc-port=0", "--rest-port=0"}

func TestDevServesUntilCtrlC(t *testing.T) {
	t.Parallel()
	cmd, requireClean := sandboxCommand(t, append([]string{"dev"}, freePorts...)...)
	w := joinWorker(t, cmd)
	at := w.awaitLog(`Kafka +(\S+)\n.*\n +Weaviate +(\S+), gRPC (\S+)`)
	w.expect(http.StatusCreated, http.MethodPut, "/connectors/c/config", keys{
		"connector.class": "WeaviateSinkConnector", "topics": "t", "weaviate.connection.url": at[2], "weaviate.grpc.url": at[3],
	})
	kafka := &testenv.Kafka{Addr: at[1]}
	kafka.Produce(t, "t", kv("k", `{"n": 1}`))
	testenv.Eventually(t, waitTimeout, func() error {
		if lag := kafka.Lag(t, "connect-c", "t"); lag > 0 {
			return fmt.Errorf("the lag is %d", lag)
		}
		return nil
	})
	w.signal(syscall.SIGINT)
	require.NoError(t, w.exit())
	requireClean()
}

func TestAPortInUseIsNamed(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { require.NoError(t, taken.Close()) }()
	port := fmt.Sprint(taken.Addr().(*net.TCPAddr).Port)

	commands := []*exec.Cmd{workerCommand(t, keys{"rest.port": port})}
	for _, flag := range freePorts {
		cmd, _ := sandboxCommand(t, append(append([]string{"dev"}, freePorts...), strings.TrimSuffix(flag, "0")+port)...)
		commands = append(commands, cmd)
	}
	for _, cmd := range commands {
		p := run(t, cmd)
		require.Error(t, p.exit())
		require.Regexp(t, port+".* in use", p.log())
	}
}
