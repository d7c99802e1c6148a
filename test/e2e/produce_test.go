package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func produceCommand(t *testing.T, kafka *testenv.Kafka, topic string, args ...string) *exec.Cmd {
	return exec.Command(testenv.Binary(t), append([]string{"produce", "--bootstrap-server", kafka.Addr, "--topic", topic}, args...)...)
}

// outputOf runs the command with that standard input, and expects that exit code.
func outputOf(t *testing.T, code int, cmd *exec.Cmd, stdin string) string {
	t.Helper()
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	require.Equal(t, code, cmd.ProcessState.ExitCode(), "%v: %s", err, output)
	return string(output)
}

func csvFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "rows.csv")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func valuesIn(t *testing.T, kafka *testenv.Kafka, topic string) (values []string) {
	for _, m := range kafka.ReadAll(t, topic) {
		values = append(values, string(m.Value))
	}
	return values
}

func TestProduceFillsAndEmptiesACollection(t *testing.T) {
	s := newStream(t)
	s.connect(byKey, vectorInField)
	file := csvFile(t, "sku,price,serial,vector\n00123,1.5,9007199254740993123,\"[1,0]\"\n7,,12,\"[0,1]\"\n")
	require.Contains(t, outputOf(t, 0, produceCommand(t, s.kafka, s.name, "--key", "sku", file), ""), "Sent 2 records to the topic "+s.name)
	kept := props{"sku": "00123", "price": 1.5, "serial": "9007199254740993123"}
	objects := s.settle()
	requireObjects(t, map[string]props{"00123": kept, "7": {"sku": "7", "serial": "12"}}, objects)
	require.Equal(t, []float32{1, 0}, objects[idOf("00123")].Vector)

	require.Contains(t, outputOf(t, 0, produceCommand(t, s.kafka, s.name, "--format", "text", "--delete", "-"), "7\n"), "Sent 1 tombstone to")
	requireObjects(t, map[string]props{"00123": kept}, s.settle())
}

func TestProduceFromStandardInput(t *testing.T) {
	t.Parallel()
	kafka := testenv.Broker(t)
	require.Contains(t, outputOf(t, 0, produceCommand(t, kafka, "json", "-"), `{"a":1}`+"\n"), "Sent 1 record to the new topic json")
	require.Equal(t, []string{`{"a":1}`}, valuesIn(t, kafka, "json"))

	outputOf(t, 0, produceCommand(t, kafka, "csv", "--format", "csv", "-"), "a\n007\n")
	require.Equal(t, []string{`{"a":"007"}`}, valuesIn(t, kafka, "csv"))

	output := outputOf(t, 1, produceCommand(t, kafka, "broken", "-"), "{\"a\":1}\n{\n{\"a\":3}\n")
	require.Regexp(t, `standard input: line 2: .*\nSent 1 record to the new topic broken before that`, output)
	require.Equal(t, []string{`{"a":1}`}, valuesIn(t, kafka, "broken"))

	require.Contains(t, outputOf(t, 0, produceCommand(t, kafka, "dry", "--dry-run", "--key", "a", "-"), `{"a":1}`), "1\t{\"a\":1}\n")
	require.Empty(t, valuesIn(t, kafka, "dry"))
}

func TestProduceSendsSlowLinesAsTheyCome(t *testing.T) {
	t.Parallel()
	kafka := testenv.Broker(t)
	kafka.CreateTopic(t, "slow", 1)
	cmd := produceCommand(t, kafka, "slow", "--format", "text", "-")
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	p := run(t, cmd)
	for i, text := range []string{"first\n", "second\nunfinished"} {
		_, err := io.WriteString(stdin, text)
		require.NoError(t, err)
		testenv.Eventually(t, waitTimeout, func() error {
			if got := valuesIn(t, kafka, "slow"); len(got) != i+1 {
				return fmt.Errorf("the topic has %q", got)
			}
			return nil
		})
	}
	p.signal(syscall.SIGINT)
	require.Error(t, p.exit())
	require.Contains(t, p.log(), "interrupted\nSent ")
	require.Equal(t, []string{"first", "second"}, valuesIn(t, kafka, "slow"))
}

func TestProduceSendsAllOfAFileOrNothing(t *testing.T) {
	t.Parallel()
	kafka := testenv.Broker(t)
	kafka.CreateTopic(t, "many", 1)
	var text strings.Builder
	var want []string
	text.WriteString("n\n")
	for n := range 40_000 { // several batches
		fmt.Fprintln(&text, n)
		want = append(want, fmt.Sprintf(`{"n":%d}`, n))
	}
	file := csvFile(t, text.String()+"N/A\n")
	require.Regexp(t, `line 40002: "N/A" .*--null.*\nNothing was sent`, outputOf(t, 1, produceCommand(t, kafka, "many", file), ""))
	require.Empty(t, valuesIn(t, kafka, "many"))

	require.Contains(t, outputOf(t, 0, produceCommand(t, kafka, "many", "--null", "N/A", file), ""), "Sent 40001 records")
	require.Equal(t, append(want, `{"n":null}`), valuesIn(t, kafka, "many"))
}

func TestProduceLogsInWithACommandConfig(t *testing.T) {
	t.Parallel()
	kafka := startSASLBroker(t).Kafka
	wrong := propertiesFile(t, merged(plainAs("writer"), passwordLogin("PLAIN", "writer", wrongPassword)))
	output := outputOf(t, 1, produceCommand(t, kafka, "guarded", "--command-config", wrong, "-"), `{"a":1}`)
	require.Contains(t, output, "Nothing was sent")
	require.NotContains(t, output, wrongPassword)

	outputOf(t, 0, produceCommand(t, kafka, "guarded", "--command-config", propertiesFile(t, plainAs("writer")), "-"), `{"a":2}`)
	require.Equal(t, []string{`{"a":2}`}, valuesIn(t, kafka, "guarded"))
}
