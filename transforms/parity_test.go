//go:build full

package transforms

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/internal/files/cache"
	"vecsink/test/testenv"
)

const parityProgram = "testdata/Parity.java"

func TestFullParityProgramPassesTheLinter(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "javac", "-Xlint:all", "-Werror", "-proc:none",
		"-cp", testenv.KafkaClasspath(t), "-d", t.TempDir(), parityProgram).CombinedOutput()
	require.NoError(t, err, string(output))
}

func TestFullParityWithJava(t *testing.T) {
	byJar := map[string][]example{}
	for _, e := range allExamples() {
		jar := cmp.Or(e.jar, currentDebezium)
		byJar[jar] = append(byJar[jar], e)
	}
	for jar, examples := range byJar {
		classpath := testenv.KafkaClasspath(t) + string(os.PathListSeparator) + debeziumClasspath(t, jar)
		for i, java := range runInJava(t, classpath, examples) {
			e := examples[i]
			t.Run(e.title(), func(t *testing.T) {
				ours := e.outcome(e.run(t))
				wanted, _ := e.wanted()
				assert.Equal(t, wanted, ours, "our outcome")
				assert.Equal(t, cmp.Or(e.java, ours), e.outcome(java), "Java's outcome %s", java.Message)
			})
		}
	}
}

// Week numbers and clock letters go wrong on few days, so this visits many.
func TestFullDatePatternsAgreeWithJavaOverYears(t *testing.T) {
	const step = 47*time.Hour + 61*time.Second + 7*time.Millisecond
	var examples []example
	for at := time.Date(2019, 12, 20, 0, 0, 0, 0, time.UTC); at.Year() < 2028; at = at.Add(step) {
		examples = append(examples,
			writes("G y Y M MMM MMMM w W D d F E u a H k K h m s S", strconv.FormatInt(at.UnixMilli(), 10), ""),
			reads("EEE d MMMM yyyy h:mm:ss.SSS a XXX", at.In(time.FixedZone("", -34200)).Format("Mon 2 January 2006 3:04:05.000 PM Z07:00"), ""))
	}
	for i := range examples {
		examples[i].topic, examples[i].key = defaultTopic, defaultKey
	}
	for i, java := range runInJava(t, testenv.KafkaClasspath(t), examples) {
		e := examples[i]
		require.Empty(t, java.Verdict, java.Message)
		require.Equal(t, java.Value, e.run(t).Value, e.value)
	}
}

func runInJava(t *testing.T, classpath string, examples []example) []result {
	t.Helper()
	classes := javaClasses()
	inputs := make([]map[string]any, len(examples))
	for i, e := range examples {
		inputs[i] = map[string]any{
			"Class": classes[e.class], "Config": settings(e.config),
			"Topic": e.topic, "Partition": partition, "Offset": offset, "Key": e.key, "Value": e.value, "Headers": e.headers, "Untyped": e.untyped,
		}
		if !e.noTimestamp {
			inputs[i]["Timestamp"] = recordTime.UnixMilli()
		}
	}
	in, out := filepath.Join(t.TempDir(), "examples.json"), filepath.Join(t.TempDir(), "results.json")
	data, err := json.Marshal(inputs)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(in, data, 0o600))

	output, err := exec.CommandContext(t.Context(), "java", "-Duser.timezone=UTC", "-Duser.language=en", "-Duser.country=US",
		"-XX:TieredStopAtLevel=1", "-cp", classpath, parityProgram, in, out).CombinedOutput()
	require.NoError(t, err, string(output))

	data, err = os.ReadFile(out)
	require.NoError(t, err)
	var results []result
	require.NoError(t, json.Unmarshal(data, &results))
	require.Len(t, results, len(examples))
	return results
}

// debeziumClasspath fetches an "artifact:version" of Debezium into the cache folder on first use.
func debeziumClasspath(t *testing.T, jar string) string {
	t.Helper()
	artifact, version, _ := strings.Cut(jar, ":")
	dir, err := cache.Entry(t.Context(), artifact+"-"+version, nil, func(scratch string) (string, error) {
		jars := filepath.Join(scratch, "jars")
		output, err := exec.CommandContext(t.Context(), "mvn", "--batch-mode", "--quiet", "--file", "testdata/pom.xml",
			"dependency:copy-dependencies", "-Ddebezium.artifact="+artifact, "-Ddebezium.version="+version,
			"-DincludeGroupIds=io.debezium,org.mongodb", "-DoutputDirectory="+jars).CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("fetch %s with Maven: %w\n%s", jar, err, output)
		}
		return jars, nil
	})
	require.NoError(t, err)
	jars, err := filepath.Glob(filepath.Join(dir, "*.jar"))
	require.NoError(t, err)
	return strings.Join(jars, string(os.PathListSeparator))
}
