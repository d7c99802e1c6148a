// Package console is the web console: static files that call the REST API from the browser.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
)

// Path is the page's address. Its files lie beside it.
const Path = "/console/"

const pageName = "index.html"

//go:embed static
var static embed.FS

// policy lets the page load only its own files and call only its own worker. Trusted types
// make the browser refuse any text as markup, should a script ever try.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// The system's MIME table may be missing or wrong, and browsers refuse a module of another type.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

// A File is the page, or one that it loads. They are static, and hold no data of the worker.
type File struct {
	name    string
	content []byte
}

// Find returns the file that the request asks for, if it is the console's.
func Find(r *http.Request) (File, bool) {
	name, within := strings.CutPrefix(r.URL.Path, Path)
	if !within || r.Method != http.MethodGet && r.Method != http.MethodHead {
		return File{}, false
	}
	if name == "" {
		name = pageName
	}
	content, err := static.ReadFile("static/" + name)
	return File{name, content}, err == nil
}

// IsPage reports whether the file is the page itself.
func (f File) IsPage() bool { return f.name == pageName }

func (f File) describe(header http.Header) {
	header.Set("Content-Type", contentTypes[path.Ext(f.name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache")
}

// Refuse answers 401 with the file as the body, so that the page can ask for a token.
func (f File) Refuse(w http.ResponseWriter) {
	f.describe(w.Header())
	w.WriteHeader(http.StatusUnauthorized)
	_, _ = w.Write(f.content) // fails only if the client has gone
}

// Beside serves the console, and passes all other requests to the API.
func Beside(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f, found := Find(r)
		switch {
		case found:
			f.describe(w.Header())
			w.Header().Set("ETag", fmt.Sprintf(`"%.16x"`, sha256.Sum256(f.content)))
			http.ServeContent(w, r, f.name, time.Time{}, bytes.NewReader(f.content))
		case IsShortcut(r):
			w.Header().Set("Location", Path[1:]) // relative, for a proxy that adds a prefix
			w.WriteHeader(http.StatusFound)
		default:
			api.ServeHTTP(w, r)
		}
	})
}

// IsShortcut reports whether the request is for the page, without its last slash.
func IsShortcut(r *http.Request) bool { return r.Method == http.MethodGet && r.URL.Path+"/" == Path }
