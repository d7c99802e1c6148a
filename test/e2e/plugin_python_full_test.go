//go:build full

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// installPythonSink returns a plugin's folder, which is made as sink.proto describes.
func installPythonSink(t *testing.T) string {
	const source = "testdata/pysink"
	python, folder := testenv.Python(t, source), t.TempDir()
	runIn(t, "../../plugin/protocol", python, "-m", "grpc_tools.protoc", "-I.", "--python_out="+folder, "--grpc_python_out="+folder, "sink.proto", "data.proto")
	script, err := os.ReadFile(source + "/sink.py")
	require.NoError(t, err)
	script = fmt.Appendf(nil, "#!%s\n%s", python, script)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "sink.py"), script, 0o700))
	manifest := fmt.Appendf(nil, `{
		"name": "pysink", "version": "1.0.0", "protocol": 2, "class": "PythonSinkConnector",
		"keys": [{"name": "folder", "type": "STRING", "required": true}],
		"executables": {"%s/%s": {"path": "sink.py", "sha256": "%x"}}
	}`, runtime.GOOS, runtime.GOARCH, sha256.Sum256(script))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "manifest.json"), manifest, 0o600))
	return folder
}

func TestFullASinkInPython(t *testing.T) {
	t.Parallel()
	plugin, objects := installPythonSink(t), t.TempDir()
	s := &stream{kafka: testenv.Broker(t), name: testenv.UniqueName(t, "items")}
	s.worker = joinWorker(t, workerCommand(t, merged(workerKeys(s.kafka), keys{"plugin.path": plugin})))
	s.produce(
		kv("a", `{"title": "東京", "n": 9007199254740993, "price": 1.50, "maker": {"sizes": [1, 2.5], "tags": ["x", null, true]}, "vector": [0.5, -2]}`),
		kv("b", `{"title": "gone"}`),
		kv("bad", "{\"title\": \"\xff\"}"),
	)
	config := merged(byKey, s.tolerant(), keys{
		"connector.class": "PythonSinkConnector", "topics": s.name, "folder": objects, "vector.strategy": "FieldVectorStrategy", "vector.field.name": "vector",
	})
	require.Contains(t, s.errorMessage(http.StatusBadRequest, http.MethodPut, s.path("/config"), merged(config, keys{"folder": "here"})), "folder: use an absolute path")
	s.expect(http.StatusCreated, http.MethodPut, s.path("/config"), config)
	s.drain()
	require.FileExists(t, filepath.Join(objects, idOf("b")+".json"))
	s.drain(tombstone("b"))

	stored, err := os.ReadDir(objects)
	require.NoError(t, err)
	require.Len(t, stored, 1)
	text, err := os.ReadFile(filepath.Join(objects, idOf("a")+".json"))
	require.NoError(t, err)
	require.Equal(t,
		`{"fields": {"title": "\u6771\u4eac", "n": 9007199254740993, "price": 1.5, "maker": {"sizes": [1, 2.5], "tags": ["x", null, true]}}, "vectors": [[0.5, -2.0]]}`,
		string(text))
	requireCauses(t, map[string]string{"bad": "can't decode byte 0xff"}, s.deadLetters())
	s.terminate()
}
