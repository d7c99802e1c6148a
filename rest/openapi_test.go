package rest

import (
	"io"
	"net/http"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/logging"
	"vecsink/internal/worker"
)

func TestTheOpenAPIFileIsValidAndListsExactlyTheRoutes(t *testing.T) {
	doc, err := openapi3.NewLoader().LoadFromFile("../docs/openapi.yaml")
	require.NoError(t, err)
	require.NoError(t, doc.Validate(t.Context()))
	var described []string
	for path, item := range doc.Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}

	config, err := worker.ParseConfig(nil, connector.Plugins{}, nil)
	require.NoError(t, err)
	a := newAPI(worker.New("localhost:8083", worker.Compiler{Config: config}, logging.New(io.Discard, "INFO")), false, nil)
	var served []string
	require.NoError(t, chi.Walk(a.routes(), func(method, path string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		served = append(served, method+" "+path)
		return nil
	}))
	require.ElementsMatch(t, served, described)
}
