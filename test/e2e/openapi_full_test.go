//go:build full

package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The routes that Connect has too are held to the file by the script that compares the two.
func TestFullOurOwnRoutesAnswerAsTheOpenAPIFileSays(t *testing.T) {
	s := newStream(t)
	config := s.config(byKey, s.tolerant(), vectorInField, keys{"name": s.name})
	s.connect(config)
	s.drain(kv("a", `{"n": 1, "vector": [1, 0]}`), kv("bad", `{`))
	spec, native := loadAPISpec(t, true), side{s.worker, s.name}
	for _, c := range []struct {
		request string
		body    any
	}{
		{"GET /health/live", nil},
		{"GET /health/ready", nil},
		{"GET /overview", nil},
		{"GET /connectors/NAME/overview", nil},
		{"POST /connectors/NAME/search", props{"vector": []int{1, 0}}},
		{"POST /try", props{"config": config}},
		{"POST /connectors/NAME/diff", merged(config, keys{"batch.size": "7"})},
		{"POST /connectors/NAME/verify", props{}},
		{"GET /connectors/NAME/dead-letters", nil},
		{"POST /connectors/NAME/dead-letters/replay", props{}},
	} {
		got := native.ask(c.request, c.body)
		require.Equal(t, http.StatusOK, got.status, "%s: %s", c.request, got.text)
		assert.NoError(t, spec.check(c.request, got), c.request)
	}
	require.Empty(t, spec.unanswered())
}
