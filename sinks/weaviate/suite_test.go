package weaviate_test

import (
	"strings"
	"testing"

	"vecsink/connector"
	"vecsink/connector/sinktest"
	"vecsink/sinks/weaviate"
	"vecsink/test/chunktest"
	"vecsink/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestTheSuite(t *testing.T) { runSuite(t, testenv.Weaviate(t), nil) }

func runSuite(t *testing.T, store *testenv.Store, refresh func(t *testing.T, collection string)) {
	overEachAPI(t, func(t *testing.T, overGRPC bool) {
		suite := sinktest.Target{
			Plugin:  weaviate.Sink,
			NoSkips: true,
			Refresh: refresh,
			Config: func(_ *testing.T, _ *connector.Host, via func(string) string) map[string]string {
				config := map[string]string{
					"weaviate.connection.url": "http://" + via(strings.TrimPrefix(store.URL, "http://")),
					"weaviate.grpc.url":       "",
				}
				if overGRPC {
					config["weaviate.grpc.url"] = via(store.GRPCAddr)
				}
				return config
			},
		}
		sinktest.Run(t, suite)
		chunktest.Run(t, suite)
	})
}

func overEachAPI(t *testing.T, test func(t *testing.T, overGRPC bool)) {
	t.Run("gRPC", func(t *testing.T) { test(t, true) })
	t.Run("REST", func(t *testing.T) { test(t, false) })
}
