//go:build full

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/require"
)

// An apiSpec checks answers against docs/openapi.yaml.
type apiSpec struct {
	doc    *openapi3.T
	routes *chi.Mux
	unseen map[string]bool // the operations that have had no successful answer
}

// loadAPISpec expects answers to vecsink's own operations, or else to the others.
func loadAPISpec(t *testing.T, own bool) *apiSpec {
	doc, err := openapi3.NewLoader().LoadFromFile("../../docs/openapi.yaml")
	require.NoError(t, err)
	s := &apiSpec{doc: doc, routes: chi.NewRouter(), unseen: map[string]bool{}}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			s.routes.Method(method, path, http.NotFoundHandler())
			if slices.Contains(operation.Tags, "vecsink") == own {
				s.unseen[method+" "+path] = true
			}
		}
	}
	// The file leaves clients room for new fields. Here, one that it does not name is a fault.
	for _, schema := range doc.Components.Schemas {
		if len(schema.Value.Properties) > 0 {
			schema.Value.WithoutAdditionalProperties()
		}
	}
	return s
}

func (s *apiSpec) unanswered() []string { return slices.Sorted(maps.Keys(s.unseen)) }

func (s *apiSpec) check(request string, got answer) error {
	method, path, _ := strings.Cut(request, " ")
	path, _, _ = strings.Cut(path, "?")
	response := s.doc.Components.Responses["NotFound"]
	if pattern := s.routes.Find(chi.NewRouteContext(), method, "/"+strings.Trim(path, "/")); pattern != "" {
		response = s.doc.Paths.Value(pattern).GetOperation(method).Responses.Status(got.status)
		if response == nil {
			return fmt.Errorf("the file has no answer %d for %s %s", got.status, method, pattern)
		}
		if got.status < http.StatusMultipleChoices {
			delete(s.unseen, method+" "+pattern)
		}
	}
	if got.text == "" && len(response.Value.Content) == 0 {
		return nil
	}
	mediaType, _, _ := mime.ParseMediaType(got.contentType)
	content := response.Value.Content[mediaType]
	if content == nil {
		return fmt.Errorf("the file has no body of the type %q", got.contentType)
	}
	if mediaType == "application/x-ndjson" {
		for line := range strings.Lines(got.text) {
			var event any
			if err := json.Unmarshal([]byte(line), &event); err != nil {
				return err
			}
			if err := content.Schema.Value.VisitJSON(event); err != nil {
				return err
			}
		}
		return nil
	}
	var body any = got.text
	if mediaType == "application/json" {
		if err := json.Unmarshal([]byte(got.text), &body); err != nil {
			return err
		}
	}
	return content.Schema.Value.VisitJSON(body)
}
