package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSecurityAMisspeltSecretIsMaskedInEveryReply(t *testing.T) {
	s := newStream(t)
	misspelt := keys{"weaviate.api.kye": "s3cret-1", "weaviate.header": "X-Key=s3cret-2", "embedding.headers": "X-Key=s3cret-3"}
	replies := s.expect(http.StatusCreated, http.MethodPut, s.path("/config"), s.config(misspelt))
	replies += s.expect(http.StatusOK, http.MethodPatch, s.path("/config"), keys{"batch.size": "7"})
	replies += s.expect(http.StatusOK, http.MethodPut, "/connector-plugins/WeaviateSink/config/validate", s.config(misspelt, keys{"name": s.name}))
	for _, path := range []string{s.path(""), s.path("/config"), s.path("/tasks"), "/connectors?expand=info"} {
		replies += s.expect(http.StatusOK, http.MethodGet, path, nil)
	}
	require.Contains(t, replies, `"weaviate.api.kye":"[hidden]"`)
	require.NotContains(t, replies+s.log(), "s3cret")
}
