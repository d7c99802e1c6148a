//go:build full

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// A pair sends each request to Java Connect and to vecsink. Their connectors need consumer
// groups of their own, so NAME in a request or an answer stands for a name that differs by side.
type pair struct {
	t             *testing.T
	java, vecsink side
	spec          *apiSpec
}

type side struct {
	*worker
	name string
}

// An answer has NAME and HOST in place of what belongs to its side.
type answer struct {
	status                int
	contentType, location string
	text                  string
}

func (s side) ask(request string, body any) answer {
	s.t.Helper()
	if _, raw := body.(string); !raw && body != nil {
		encoded, err := json.Marshal(body)
		require.NoError(s.t, err)
		body = string(encoded)
	}
	if text, ok := body.(string); ok {
		body = strings.ReplaceAll(text, "NAME", s.name)
	}
	method, path, _ := strings.Cut(strings.ReplaceAll(request, "NAME", s.name), " ")
	response, text := s.request(method, path, body) //nolint:bodyclose // closed already
	neutral := strings.NewReplacer(s.name, "NAME", strings.TrimPrefix(s.url, "http://"), "HOST").Replace
	return answer{response.StatusCode, response.Header.Get("Content-Type"), neutral(response.Header.Get("Location")), neutral(text)}
}

// differ expects a status of each side, and checks vecsink's answer against the OpenAPI file.
func (p *pair) differ(javaStatus, vecsinkStatus int, request string, body any) (java, vecsink answer) {
	p.t.Helper()
	java, vecsink = p.java.ask(request, body), p.vecsink.ask(request, body)
	assert.Equal(p.t, javaStatus, java.status, "Java: %s %v: %.300s", request, body, java.text)
	assert.Equal(p.t, vecsinkStatus, vecsink.status, "vecsink: %s %v: %.300s", request, body, vecsink.text)
	assert.NoError(p.t, p.spec.check(request, vecsink), request)
	return java, vecsink
}

// both expects one status and the same headers, and returns the decoded bodies.
func (p *pair) both(status int, request string, body any) (java, vecsink any) {
	p.t.Helper()
	j, v := p.differ(status, status, request, body)
	return p.bodies(request, j, v)
}

func (p *pair) bodies(request string, j, v answer) (java, vecsink any) {
	p.t.Helper()
	assert.Equal(p.t, j.location, v.location, request)
	if j.text == "" || v.text == "" {
		return j.text, v.text
	}
	if j.contentType != "" { // it has none for a route that it lacks
		assert.Equal(p.t, j.contentType, v.contentType, request)
	}
	return decode[any](p.t, j.text), decode[any](p.t, v.text)
}

// ownWords are the fields whose values each side chooses for itself.
var ownWords = []string{"message", "trace", "version", "commit", "last_modified"}

// same expects equal bodies, but for ownWords and the loose fields, which need only be of one type.
func (p *pair) same(status int, request string, body any, loose ...string) {
	p.t.Helper()
	java, vecsink := p.both(status, request, body)
	loose = append(loose, ownWords...)
	assert.Equal(p.t, blur(java, loose), blur(vecsink, loose), "%s %v", request, body)
}

func blur(value any, fields []string) any {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			value[key] = blur(inner, fields)
			if slices.Contains(fields, key) {
				value[key] = fmt.Sprintf("%T", inner)
			}
		}
	case []any:
		for _, item := range value {
			blur(item, fields)
		}
	}
	return value
}

// alike is for lists that rightly differ, such as of plugins. It expects the same fields,
// besides the extra ones of vecsink's, and no type in one that Java does not use there.
func (p *pair) alike(request string, body any, extra ...string) {
	p.t.Helper()
	java, vecsink := p.both(http.StatusOK, request, body)
	want, got := outline{}.add("", java), outline{}.add("", vecsink)
	assert.ElementsMatch(p.t, slices.AppendSeq(extra, maps.Keys(want)), slices.Collect(maps.Keys(got)), request)
	for path, types := range want {
		if !slices.Equal(types, []string{"<nil>"}) { // a null says nothing of a field's type
			assert.Subset(p.t, types, got[path], "%s: %s", request, path)
		}
	}
}

// An outline has the types found at each field's path. A list's items share one path.
type outline map[string][]string

func (o outline) add(path string, value any) outline {
	if kind := fmt.Sprintf("%T", value); !slices.Contains(o[path], kind) {
		o[path] = append(o[path], kind)
	}
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			o.add(path+"."+key, inner)
		}
	case []any:
		for _, item := range value {
			if _, isObject := item.(map[string]any); isObject {
				o.add(path+"[]", item)
			}
		}
	}
	return o
}

// awaitAnswer repeats a GET until the answer has the status and passes the check.
func (s side) awaitAnswer(status int, path string, check func(text string) error) (got answer) {
	s.t.Helper()
	testenv.Eventually(s.t, waitTimeout, func() error {
		got = s.ask("GET "+path, nil)
		if got.status != status {
			return fmt.Errorf("%s: want %d, got %+v", s.name, status, got)
		}
		return check(got.text)
	})
	return got
}

func containing(part string) func(string) error {
	return func(text string) error {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%s lacks %s", text, part)
		}
		return nil
	}
}

// awaitSame compares the very answers that it waited for. Java publishes statuses late, so the
// next one may show a restart that is over.
func (p *pair) awaitSame(status int, path string, check func(text string) error) {
	p.t.Helper()
	request := "GET " + path
	j, v := p.java.awaitAnswer(status, path, check), p.vecsink.awaitAnswer(status, path, check)
	assert.NoError(p.t, p.spec.check(request, v), request)
	java, vecsink := p.bodies(request, j, v)
	assert.Equal(p.t, blur(java, ownWords), blur(vecsink, ownWords), request)
}

// await waits for the text on both sides, and compares their answers.
func (p *pair) await(status int, path, text string) {
	p.t.Helper()
	p.awaitSame(status, path, containing(text))
}

// awaitStates waits for the states on both sides, and compares the statuses.
func (p *pair) awaitStates(name string, states ...string) {
	p.t.Helper()
	p.awaitSame(http.StatusOK, "/connectors/"+name+"/status", func(text string) error { return checkStates(p.t, text, "HOST", states) })
}
