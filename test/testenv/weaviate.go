package testenv

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/internal/sandbox"
)

// A Store is a real Weaviate server, with helpers that use its REST API.
type Store struct {
	*sandbox.Weaviate
}

// WeaviateVersion returns the release that tests run: the sandbox's, unless
// VECSINK_TEST_WEAVIATE_VERSION names another.
func WeaviateVersion() string {
	return cmp.Or(os.Getenv("VECSINK_TEST_WEAVIATE_VERSION"), sandbox.WeaviateVersion)
}

func startWeaviate(ctx context.Context, env ...string) (*sandbox.Weaviate, error) {
	if WeaviateVersion() != sandbox.WeaviateVersion {
		// The sandbox keeps the cluster API closed, and in old releases even a lone node writes through it.
		ports, err := sandbox.ReservePorts()
		if err != nil {
			return nil, err
		}
		onExit(ports.Close)
		env = append(clusterAPI(ports.Port(0)), env...)
	}
	return sandbox.StartWeaviate(ctx, sandbox.WeaviateOptions{Version: WeaviateVersion(), Env: env, Progress: os.Stderr})
}

var sharedStore = shared(func() (*Store, error) {
	server, err := startWeaviate(context.Background())
	if err != nil {
		return nil, err
	}
	onExit(server.Close)
	return &Store{server}, nil
})

// Weaviate returns the server that all tests of the binary share. Name
// collections with [UniqueName], and do not stop it.
func Weaviate(t testing.TB) *Store {
	t.Helper()
	return sharedStore(t)
}

// NewWeaviate starts a server for this test alone, with extra NAME=value settings.
func NewWeaviate(t testing.TB, env ...string) *Store {
	t.Helper()
	server, err := startWeaviate(t.Context(), env...)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return &Store{server}
}

// Without keep-alives no goroutine stays behind to trouble a leak check.
var storeClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}

// Do sends one request to a path such as "/v1/schema". A body that is a string
// or a []byte is sent as it is, nil as nothing, and any other as JSON.
func (s *Store) Do(t testing.TB, method, path string, body any) (status int, reply []byte) {
	t.Helper()
	var payload []byte
	switch body := body.(type) {
	case nil:
	case string:
		payload = []byte(body)
	case []byte:
		payload = body
	default:
		var err error
		payload, err = json.Marshal(body)
		require.NoError(t, err)
	}
	// Not t.Context, which has ended by the time cleanups run.
	request, err := http.NewRequestWithContext(context.Background(), method, s.DirectURL+path, bytes.NewReader(payload))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+s.APIKey)
	response, err := storeClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, reply
}

// call is Do for a request that should succeed. It decodes the reply into result.
func (s *Store) call(t testing.TB, method, path string, body, result any) error {
	t.Helper()
	status, reply := s.Do(t, method, path, body)
	if status != http.StatusOK {
		return fmt.Errorf("%s %s: %d %s", method, path, status, reply)
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(reply, result)
}
