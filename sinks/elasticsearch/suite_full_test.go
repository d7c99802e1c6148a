//go:build full

package elasticsearch_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/connector/sinktest"
	"vecsink/sinks/elasticsearch"
	"vecsink/test/chunktest"
	"vecsink/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A target is a real server with the class that is made for it.
type target struct {
	*testenv.SearchServer
	plugin connector.Plugin[connector.Sink]
}

func onBothServers(t *testing.T, test func(*testing.T, target)) {
	t.Run("OpenSearch", func(t *testing.T) { test(t, target{testenv.OpenSearch(t), elasticsearch.OpenSearchSink}) })
	t.Run("Elasticsearch", func(t *testing.T) { test(t, target{testenv.Elasticsearch(t), elasticsearch.Sink}) })
}

func (s target) dropLater(t *testing.T, index string) {
	t.Cleanup(func() { s.Do(t, http.MethodDelete, "/"+index+"?ignore_unavailable=true", "") })
}

func TestFullTheSuite(t *testing.T) {
	onBothServers(t, func(t *testing.T, server target) {
		suite := sinktest.Target{
			Plugin:  server.plugin,
			NoSkips: true,
			Config: func(t *testing.T, host *connector.Host, via func(string) string) map[string]string {
				server.dropLater(t, host.Connector)
				address, err := url.Parse(server.URL)
				require.NoError(t, err)
				address.Host = via(address.Host)
				return map[string]string{"connection.url": address.String()}
			},
			Refresh: func(t *testing.T, index string) {
				server.Do(t, http.MethodPost, "/"+index+"/_refresh?ignore_unavailable=true", "")
			},
		}
		sinktest.Run(t, suite)
		chunktest.Run(t, suite)
	})
}
