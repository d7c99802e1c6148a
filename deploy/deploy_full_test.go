//go:build full

// Package deploy tests that the worker takes what the chart would give it.
package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"vecsink/builtin"
	"vecsink/internal/config/configparser"
	"vecsink/internal/worker"
	"vecsink/rest"
	"vecsink/test/testenv"
)

// render returns the chart's manifests, or why Helm refuses.
func render(t *testing.T, args ...string) (string, error) {
	env, err := testenv.Conda("kubernetes-helm=4.2.0")
	require.NoError(t, err)
	values := filepath.Join(t.TempDir(), "values.yaml")
	require.NoError(t, os.WriteFile(values, []byte("image: vecsink:1\nworker:\n  bootstrap.servers: kafka:9092\n  consumer.fetch.max.bytes: 52428800\n"), 0o600))
	output, err := exec.Command(filepath.Join(env, "bin", "helm"), append([]string{"template", "shop", "helm/vecsink", "--values", values}, args...)...).CombinedOutput()
	return string(output), err
}

func TestFullTheChartsVariablesMakeAValidWorker(t *testing.T) {
	output, err := render(t)
	require.Error(t, err)
	require.Contains(t, output, "the API needs a login")

	output, err = render(t, "--set", "existingSecret=logins,worker.group.id=shop,worker.log.format=text,worker.topic.tracking.enable=false",
		"--set", "worker.plugin.path={/a,/b},worker.admin.listeners=", "--show-only", "templates/configmap.yaml")
	require.NoError(t, err, output)
	var configMap struct{ Data map[string]string }
	require.NoError(t, yaml.NewDecoder(strings.NewReader(output)).Decode(&configMap))
	variables := []string{"CONNECT_REST_AUTH_TOKENS=a-token-from-the-secret", "CONNECT_REST_ADVERTISED_HOST_NAME=10.0.0.7"}
	for name, value := range configMap.Data {
		variables = append(variables, name+"="+value)
	}
	keys := worker.Environment(variables)
	require.Subset(t, keys, map[string]string{
		"consumer.fetch.max.bytes": "52428800", "group.id": "shop", "log.format": "text", "topic.tracking.enable": "false", "plugin.path": "/a,/b", "admin.listeners": "",
	})
	config, err := worker.ParseConfig(keys, builtin.Plugins(), func(p *configparser.Parser) { rest.ParseConfig(p) })
	require.NoError(t, err)
	require.Empty(t, config.Warnings)
}

func TestFullTheChartsPortsAndProbesFollowTheListener(t *testing.T) {
	const https = "worker.listeners=https://0.0.0.0:8443,"
	for values, want := range map[string]struct{ port, probe string }{
		"existingSecret=logins":                   {"8083", "httpGet: {path: /health/ready, port: rest, scheme: HTTP}"},
		https + "worker.rest.auth=none":           {"8443", "httpGet: {path: /health/ready, port: rest, scheme: HTTPS}"},
		https + "worker.ssl.client.auth=required": {"8443", "tcpSocket: {port: rest}"},
	} {
		output, err := render(t, "--set", values)
		require.NoError(t, err, output)
		require.Contains(t, output, "containerPort: "+want.port+"\n")
		require.Contains(t, output, " port: "+want.port+"\n")
		require.Contains(t, output, "readinessProbe:\n            "+want.probe+"\n")
	}
}
