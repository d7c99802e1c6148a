//go:build full

package testenv

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/files/cache"
)

//go:embed pom.xml
var pom []byte

var loadClasspath = sync.OnceValues(func() (string, error) { return classpathOf("kafka-jars", pom) })

// Classpath returns a value for `java -cp`: the dependencies that a Maven pom.xml lists.
// They are fetched into the cache folder, under the name, on first use.
func Classpath(t testing.TB, name string, pom []byte) string {
	t.Helper()
	classpath, err := classpathOf(name, pom)
	require.NoError(t, err)
	return classpath
}

func classpathOf(name string, pom []byte) (string, error) {
	if _, err := exec.LookPath("java"); err != nil {
		return "", fmt.Errorf("this test needs Java 17 or later: %w", err)
	}
	name = fmt.Sprintf("%s-%.6x", name, sha256.Sum256(pom))
	dir, err := cache.Entry(context.Background(), name, nil, func(scratch string) (string, error) { return fetchJars(scratch, pom) })
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	jars := make([]string, len(entries))
	for i, entry := range entries {
		jars[i] = filepath.Join(dir, entry.Name())
	}
	return strings.Join(jars, string(os.PathListSeparator)), nil
}

// KafkaClasspath returns a value for `java -cp`: the jars of the Kafka broker,
// Connect's runtime, its JSON converter, transforms and file connectors, and
// Log4j 2. Maven fetches them into the cache folder on first use.
func KafkaClasspath(t testing.TB) string {
	t.Helper()
	classpath, err := loadClasspath()
	require.NoError(t, err)
	return classpath
}

func fetchJars(scratch string, pom []byte) (string, error) {
	if err := os.WriteFile(filepath.Join(scratch, "pom.xml"), pom, 0o644); err != nil {
		return "", err
	}
	jars := filepath.Join(scratch, "jars")
	return jars, maven(scratch, "dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory="+jars)
}

// mavenZip returns the folder of an unpacked zip file from Maven Central, named as group:artifact:version.
func mavenZip(artifact string) (string, error) {
	return cache.Entry(context.Background(), strings.ReplaceAll(artifact, ":", "-"), nil, func(scratch string) (string, error) {
		unpacked := filepath.Join(scratch, "unpacked")
		return unpacked, maven(scratch, "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:unpack", "-Dartifact="+artifact+":zip", "-DoutputDirectory="+unpacked)
	})
}

func maven(dir string, args ...string) error {
	if err := runInstaller(dir, "mvn", append([]string{"--batch-mode", "--quiet"}, args...)...); err != nil {
		return fmt.Errorf("fetch from Maven Central: %w", err)
	}
	return nil
}
