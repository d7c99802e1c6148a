package host_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/connector/sinktest"
	"vecsink/internal/plugins/archive"
	"vecsink/internal/plugins/host"
	"vecsink/plugin"
	"vecsink/plugin/protocol"
	"vecsink/sinks/weaviate"
	"vecsink/test/chunktest"
	"vecsink/test/testenv"
)

// Under this name the test binary is a plugin. Its version decides which, and by default it has the Weaviate sink.
const pluginName = "as-plugin"

func TestMain(m *testing.M) {
	version := filepath.Base(filepath.Dir(os.Args[0]))
	switch {
	case filepath.Base(os.Args[0]) != pluginName:
		testenv.Main(m)
	case version == echoVersion:
		plugin.Serve(echo)
	case version == faultyVersion:
		serveFaulty()
	default:
		plugin.Serve(weaviate.Sink)
	}
}

func install(t *testing.T, parent, version string, executable []byte) string {
	folder := filepath.Join(parent, version)
	require.NoError(t, os.Mkdir(folder, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(folder, pluginName), executable, 0o755))
	m := archive.Manifest{
		Name: "test", Version: version, SensitiveKeys: []string{"weaviate.oidc.scopes"},
		Executables: map[string]archive.Executable{archive.Platform: {Path: pluginName, SHA256: fmt.Sprintf("%x", sha256.Sum256(executable))}},
	}
	require.NoError(t, archive.Ask(t.Context(), filepath.Join(folder, pluginName), protocol.DescribeCommand, nil, &m.Description))
	text, err := json.Marshal(m)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(folder, archive.ManifestName), text, 0o644))
	return folder
}

func TestASinkInAProcessOfItsOwn(t *testing.T) {
	self, err := os.ReadFile(os.Args[0])
	require.NoError(t, err)
	plugins, skipped := host.Load(t.Context(), connector.Plugins{}, map[string]string{"plugin.path": install(t, t.TempDir(), "1.0.0", self)})
	require.Empty(t, skipped)
	remote := plugins.Sinks[0]

	t.Run("validates as the built-in one does", func(t *testing.T) {
		config := map[string]string{"weaviate.auth.scheme": "API_KEY", "weaviate.grpc.url": "a/b/c", "consistency.level": "MOST"}
		_, want := connector.New(weaviate.Sink, config)
		_, got := connector.New(remote, config)
		require.ElementsMatch(t, strings.Split(want.Error(), "\n"), strings.Split(got.Error(), "\n"))
		require.Len(t, strings.Split(got.Error(), "\n"), 3)
	})
	t.Run("hides the manifest's sensitive keys", func(t *testing.T) {
		sensitive := []string{"weaviate.oidc.scopes", "weaviate.api.key", "weaviate.oidc.client.secret", "weaviate.headers"}
		for _, key := range remote.Keys {
			require.Equal(t, slices.Contains(sensitive, key.Name), key.Type == connector.Password, key.Name)
		}
	})
	store := testenv.Weaviate(t)
	suite := sinktest.Target{Plugin: remote, NoSkips: true, Config: func(_ *testing.T, _ *connector.Host, via func(string) string) map[string]string {
		return map[string]string{"weaviate.connection.url": "http://" + via(strings.TrimPrefix(store.URL, "http://")), "weaviate.grpc.url": via(store.GRPCAddr)}
	}}
	sinktest.Run(t, suite)
	chunktest.Run(t, suite)
}

func TestAFaultThatHasBeenFixedIsForgotten(t *testing.T) {
	needed := filepath.Join(t.TempDir(), "ca.pem")
	script := fmt.Appendf(nil, `#!/bin/sh
if [ "$1" = %s ]; then echo '{"protocol": 2, "class": "Own"}'
elif [ -e '%s' ]; then echo '{}'
else echo '{"faults": [{"key": "ca", "message": "no such file"}]}'; fi
`, protocol.DescribeCommand, needed)
	plugins, _ := host.Load(t.Context(), connector.Plugins{}, map[string]string{"plugin.path": install(t, t.TempDir(), "1.0.0", script)})
	check := func() error {
		_, err := connector.New(plugins.Sinks[0], nil)
		return err
	}
	require.ErrorContains(t, check(), "no such file")
	require.NoError(t, os.WriteFile(needed, nil, 0o644))
	testenv.Eventually(t, time.Minute, check)
}

func TestWhatIsSkippedSaysWhy(t *testing.T) {
	script := func(class string) []byte {
		return fmt.Appendf(nil, "#!/bin/sh\necho '{\"protocol\": 2, \"class\": %q}'\n", class)
	}
	folder := t.TempDir()
	install(t, folder, "1.9.0", script("Own"))
	install(t, folder, "1.10.0", script("Own"))
	install(t, folder, "2.0.0", script(weaviate.Sink.Class))
	require.NoError(t, os.WriteFile(filepath.Join(install(t, folder, "3.0.0", script("Own")), pluginName), []byte("changed"), 0o755))
	require.NoError(t, os.MkdirAll(filepath.Join(folder, "confluentinc-jdbc", "lib"), 0o755))
	for _, file := range []string{"uber.jar", "README.md", "broken.zip", "confluentinc-jdbc/lib/jdbc.jar"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, file), nil, 0o644))
	}
	require.NoError(t, os.WriteFile(filepath.Join(folder, "confluentinc-jdbc", archive.ManifestName), []byte(`{"name": "jdbc", "version": "10.8.0"}`), 0o644))
	t.Setenv("VECSINK_CACHE_DIR", t.TempDir())

	builtin := connector.Plugins{Sinks: []connector.Plugin[connector.Sink]{weaviate.Sink}}
	plugins, skipped := host.Load(t.Context(), builtin, map[string]string{"plugin.path": folder})
	require.Len(t, plugins.Sinks, 2)
	require.Equal(t, "1.10.0", plugins.Sinks[1].Version)
	want := []string{"1.9.0.*version 1.10.0", "2.0.0.*is built in", "3.0.0.*checksum", "broken.zip.*not a zip", "jdbc.*Java plugin", "uber.jar.*Java plugin"}
	require.Len(t, skipped, len(want))
	for i, pattern := range want {
		require.Regexp(t, pattern, skipped[i])
	}
}
