//go:build full

package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// CompileConnectPlugin compiles a folder's Java files, with every warning an error, and
// returns a classpath that has them, the folder's META-INF and Kafka's jars.
func CompileConnectPlugin(t testing.TB, dir string) string {
	t.Helper()
	sources, err := filepath.Glob(filepath.Join(dir, "*.java"))
	require.NoError(t, err)
	classes, jars := t.TempDir(), KafkaClasspath(t)
	// Kafka's jars bring annotation processors, which javac would otherwise run.
	args := []string{"-J-XX:TieredStopAtLevel=1", "-Xlint:all", "-Werror", "-proc:none", "-cp", jars, "-d", classes}
	output, err := exec.CommandContext(t.Context(), "javac", append(args, sources...)...).CombinedOutput()
	require.NoError(t, err, string(output))
	require.NoError(t, os.CopyFS(filepath.Join(classes, "META-INF"), os.DirFS(filepath.Join(dir, "META-INF"))))
	return classes + string(os.PathListSeparator) + jars
}

// ConnectCommand returns the command for a worker of Apache Kafka Connect in distributed
// mode. Its JVM is set for a quick start in little memory, and not for measuring speed.
func ConnectCommand(classpath, properties string, jvmFlags ...string) *exec.Cmd {
	return connectCommand(classpath, jvmFlags, "ConnectDistributed", properties)
}

func connectCommand(classpath string, jvmFlags []string, mainClass string, args ...string) *exec.Cmd {
	return exec.Command("java", slices.Concat(
		[]string{"-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dlog4j2.level=WARN"}, jvmFlags,
		[]string{"-cp", classpath, "org.apache.kafka.connect.cli." + mainClass}, args,
	)...)
}
