package local

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/connector"
)

const (
	tinyName   = "acme/tiny"
	tinyCommit = "0123456789abcdef0123456789abcdef01234567"
	tinyEntry  = "model-v1+acme+tiny+main" // users' caches have this name
)

// startHub serves a model as the Hub does, with its weights on another server, and
// points the environment at it and at an empty cache, which it returns.
func startHub(t *testing.T, files fixture, weights http.HandlerFunc) string {
	network := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"), "the token is for the Hub alone")
		weights(w, r)
	}))
	t.Cleanup(network.Close)
	routes := http.NewServeMux()
	routes.HandleFunc("/acme/tiny/resolve/{revision}/{file...}", func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("file")
		content, found := files[name]
		if name != "modules.json" {
			assert.Equal(t, tinyCommit, r.PathValue("revision"), "all files come from one commit")
		}
		w.Header().Set("X-Repo-Commit", tinyCommit)
		switch {
		case r.Header.Get("Authorization") != "Bearer secret":
			w.WriteHeader(http.StatusUnauthorized)
		case !found:
			w.WriteHeader(http.StatusNotFound)
		case name == weightsFile:
			w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(content))))
			http.Redirect(w, r, network.URL+"/blob?signature=hidden", http.StatusFound)
		default:
			w.Header().Set("Etag", fmt.Sprintf(`W/"%x"`, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))))
			serving(content)(w, r)
		}
	})
	hub := httptest.NewServer(routes)
	t.Cleanup(hub.Close)
	dir := t.TempDir()
	for name, value := range map[string]string{"HF_ENDPOINT": hub.URL, "HF_TOKEN": "secret", "HF_HUB_OFFLINE": "", "VECSINK_CACHE_DIR": dir} {
		t.Setenv(name, value)
	}
	return dir
}

func serving(content string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}
}

func sendStart(w http.ResponseWriter, content string, bytes int) {
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	fmt.Fprint(w, content[:bytes])
	w.(http.Flusher).Flush()
}

func TestADownloadedModelLoadsWithNoNetwork(t *testing.T) {
	files := tinyModel()
	files[weightsFile] += strings.Repeat(" ", 2e6) // small files are not reported
	dir := startHub(t, files, serving(files[weightsFile]))
	var told string
	downloaded := mustLoad(t, new(registry), Options{Model: tinyName, Progress: func(text string) { told = text }})
	require.Equal(t, "downloading model.safetensors of acme/tiny: 2 of 2 MB", told)
	require.Equal(t, files.load(t).Fingerprint(), downloaded.Fingerprint())

	t.Setenv("HF_HUB_OFFLINE", "1")
	require.Equal(t, embedOne(t, downloaded, "a"), embedOne(t, mustLoad(t, new(registry), Options{Model: tinyName}), "a"))
	_, err := new(registry).load(t.Context(), Options{Model: tinyName + "@v2"})
	require.ErrorContains(t, err, "HF_HUB_OFFLINE")

	require.NoError(t, os.WriteFile(filepath.Join(dir, tinyEntry, weightsFile), []byte(tinyWeights(2)), 0o644))
	_, err = new(registry).load(t.Context(), Options{Model: tinyName})
	require.ErrorContains(t, err, "have changed since they were downloaded; delete "+filepath.Join(dir, tinyEntry))
}

func TestADownloadOutlivesItsCaller(t *testing.T) {
	files := tinyModel()
	ctx, giveUp := context.WithCancel(t.Context())
	var requests atomic.Int32
	proceed := make(chan struct{})
	startHub(t, files, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		giveUp()
		<-proceed
		serving(files[weightsFile])(w, r)
	})
	r := &registry{linger: time.Hour}
	_, err := r.load(ctx, Options{Model: tinyName})
	close(proceed)
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, connector.Transient, connector.ClassOf(err, 0))
	mustLoad(t, r, Options{Model: tinyName})
	require.EqualValues(t, 1, requests.Load())
}

func TestATransferThatBreaksOffIsResumed(t *testing.T) {
	files := tinyModel()
	for _, ranges := range []bool{true, false} {
		var first sync.Once
		startHub(t, files, func(w http.ResponseWriter, r *http.Request) {
			first.Do(func() {
				sendStart(w, files[weightsFile], 1000)
				panic(http.ErrAbortHandler)
			})
			assert.Equal(t, "bytes=1000-", r.Header.Get("Range"))
			if !ranges {
				r.Header.Del("Range")
			}
			serving(files[weightsFile])(w, r)
		})
		mustLoad(t, new(registry), Options{Model: tinyName})
	}
}

func TestAFailedDownloadIsTransientAndLeavesNothing(t *testing.T) {
	files := tinyModel()
	for want, fault := range map[string]http.HandlerFunc{
		"damaged on the way": serving(tinyWeights(2)),
		"503":                func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"403":                func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) },
		"no answer from":     func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		var fixed atomic.Bool
		dir := startHub(t, files, func(w http.ResponseWriter, r *http.Request) {
			if fixed.Load() {
				serving(files[weightsFile])(w, r)
			} else {
				fault(w, r)
			}
		})
		r := &registry{linger: time.Hour}
		_, err := r.load(t.Context(), Options{Model: tinyName})
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hidden")
		require.Equal(t, connector.Transient, connector.ClassOf(err, 0), want)
		require.NoDirExists(t, filepath.Join(dir, tinyEntry))
		fixed.Store(true)
		mustLoad(t, r, Options{Model: tinyName})
	}
}

func TestASilentServerTimesOut(t *testing.T) {
	startHub(t, tinyModel(), func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1")
	_, err := new(registry).load(t.Context(), Options{Model: tinyName})
	require.ErrorContains(t, err, "nothing came for 1s")
	require.Equal(t, connector.Transient, connector.ClassOf(err, 0))
}

func TestAModelThatCannotBeDownloadedIsFatal(t *testing.T) {
	startHub(t, tinyModel().with("config.json", `"bert"`, `"t5"`), func(http.ResponseWriter, *http.Request) {
		t.Error("the weights of a model that cannot be run were fetched")
	})
	for _, c := range []struct{ name, token, want string }{
		{tinyName, "secret", `model_type is "t5"`},
		{tinyName, "", "set HF_TOKEN"},
		{"acme/other", "secret", "check the name"},
		{"acme/../tiny", "secret", "is not the name of a model"},
	} {
		t.Setenv("HF_TOKEN", c.token)
		_, err := new(registry).load(t.Context(), Options{Model: c.name})
		require.ErrorContains(t, err, c.want)
		require.Equal(t, connector.Fatal, connector.ClassOf(err, 0), c.want)
	}
}
