//go:build full

package e2e

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func TestFullKafkaConnectPyDrivesAConnectorsLife(t *testing.T) {
	t.Parallel()
	kafka, dir := testenv.RealKafka(t), filepath.Join("testdata", "pyclient")
	s := streamOn(t, kafka, testenv.Weaviate(t), 1, javaWorkerKeys(t, kafka))
	s.produce(kv("a", `{"n": 1}`))
	config, err := json.Marshal(s.config(byKey, keys{"name": s.name}))
	require.NoError(t, err)

	require.NoError(t, run(t, exec.Command(testenv.Python(t, dir), filepath.Join(dir, "life.py"), s.url, string(config))).exit())
	requireObjects(t, map[string]props{"a": {"n": 1.0}}, s.store.Objects(t, s.collection))
}
