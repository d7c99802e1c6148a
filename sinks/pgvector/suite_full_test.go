//go:build full

package pgvector_test

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/connector/sinktest"
	"vecsink/sinks/pgvector"
	"vecsink/test/chunktest"
	"vecsink/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestFullTheSuite(t *testing.T) {
	for _, layout := range []string{"columns", "langchain4j", "spring-ai"} {
		t.Run(layout, func(t *testing.T) {
			db := testenv.Postgres(t)
			suite := sinktest.Target{
				Plugin:  pgvector.Sink,
				NoSkips: true,
				Config: func(t *testing.T, _ *connector.Host, via func(string) string) map[string]string {
					address, err := url.Parse(db.URL)
					require.NoError(t, err)
					address.Host = via(address.Host)
					return map[string]string{"connection.url": address.String(), "table.layout": layout}
				},
			}
			sinktest.Run(t, suite)
			chunktest.Run(t, suite)
		})
	}
}
