package providers_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/config/configparser"
	"vecsink/internal/config/providers"
	"vecsink/internal/files/smallfile"
)

func newSet(t *testing.T, allowedPaths, allowedVariables string) providers.Set {
	p := configparser.New(map[string]string{
		"config.providers.file.class": "org.apache.kafka.common.config.provider.FileConfigProvider", "config.providers.file.param.allowed.paths": allowedPaths,
		"config.providers.dir.class": "DirectoryConfigProvider", "config.providers.dir.param.allowed.paths": allowedPaths,
		"config.providers.env.class": "EnvVarConfigProvider", "config.providers.env.param.allowlist.pattern": allowedVariables,
	})
	set := providers.Parse(p, []string{"file", "dir", "env"})
	require.NoError(t, p.Err())
	return set
}

// enterTree makes a folder "in" to allow, with neighbours that are not.
func enterTree(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, content := range map[string]string{
		"in/a.properties": "key = inside\nnested=${env:APP_A}", "in/..data/mounted": "line\n", "in/large": strings.Repeat("x", smallfile.MaxBytes+1),
		"in/broken": `s3cret=\u12`, "in-too/a.properties": "key=s3cret", "out": "key=s3cret", "single": "key=alone",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	require.NoError(t, os.Symlink("..data/mounted", "in/mounted"))
	require.NoError(t, os.Symlink("../out", "in/escape"))
	require.NoError(t, syscall.Mkfifo("in/pipe", 0o600))
	t.Setenv("APP_A", "a")
	t.Setenv("MY_APP_A", "s3cret")
	t.Setenv("CONNECT_X", "s3cret")
}

func requireRefused(t *testing.T, set providers.Set, causes map[string]string) {
	t.Helper()
	for text, cause := range causes {
		resolved := set.Resolve(map[string]string{"k": text})
		require.Len(t, resolved.Faults, 1, text)
		require.Contains(t, resolved.Faults[0].Message, cause)
		require.NotContains(t, resolved.Faults[0].Message+resolved.Values["k"], "s3cret")
	}
}

func TestReferencesResolveOnce(t *testing.T) {
	enterTree(t)
	set := newSet(t, "in,single", "APP_.*")
	for text, want := range map[string]string{
		"${file:in/a.properties:key}": "inside", "${file:single:key}": "alone", "${dir:in:mounted}": "line\n", "<${env:APP_A}|${env:APP_A}>": "<a|a>",
		"${file:in/a.properties:nested}": "${env:APP_A}", "${vault:a:b} ${topic}": "${vault:a:b} ${topic}",
	} {
		resolved := set.Resolve(map[string]string{"k": text})
		require.Empty(t, resolved.Faults, text)
		require.Equal(t, want, resolved.Values["k"])
	}
}

func TestProvidersStayWithinWhatIsAllowed(t *testing.T) {
	enterTree(t)
	requireRefused(t, newSet(t, "in,single", "APP_.*|OTHER"), map[string]string{
		"${file:out:key}": "allowed.paths", "${file:in/../out:key}": "allowed.paths", "${file:in-too/a.properties:key}": "allowed.paths",
		"${dir:in:../out}": "allowed.paths", "${file:in/escape:key}": "escapes", "${dir:in:escape}": "escapes",
		"${env:MY_APP_A}": "allowlist.pattern", "${env:APP_UNSET}": "not set",
		"${file:in/a.properties:none}": "no such key", "${file:in/broken:key}": "not in properties format",
		"${dir:in:large}": "larger than", "${dir:in:pipe}": "not a regular file", strings.Repeat("${env:APP_A}", 1000): "at most 200 references",
	})
}

func TestUnconfinedProvidersStillSpareTheWorkersOwnSettings(t *testing.T) {
	enterTree(t)
	require.NoError(t, os.Symlink("/dev/null", "device"))
	set := newSet(t, "", "")
	requireRefused(t, set, map[string]string{"${env:CONNECT_X}": "allowlist.pattern", "${dir:.:device}": "allowed.paths"})
	require.Equal(t, []string{"s3cret"}, set.Resolve(map[string]string{"k": "${file:out:key}"}).Secrets)
}
