package sandbox_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	pb "github.com/weaviate/weaviate/grpc/generated/protocol/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/structpb"

	"vecsink/internal/sandbox"
	"vecsink/test/testenv"
)

const objectID = "098f6bcd-4621-3373-8ade-4e832627b4f6"

func TestSandbox(t *testing.T) {
	t.Setenv("ORIGIN", "http://inherited.example") // Weaviate would put this in its links
	box, err := sandbox.Start(t.Context(), sandbox.Options{Progress: os.Stderr})
	require.NoError(t, err)
	t.Cleanup(box.Close)
	weaviate := box.Weaviate

	t.Run("the registry keeps schemas", func(t *testing.T) {
		code, _ := call(t, http.MethodPost, box.Registry.URL+"/subjects/s/versions", `{"schema": "\"string\""}`)
		require.Equal(t, http.StatusOK, code)
		_, reply := call(t, http.MethodGet, box.Registry.URL+"/subjects", "")
		assert.JSONEq(t, `["s"]`, reply)
	})

	t.Run("Java's admin client can create topics", func(t *testing.T) {
		broker := sarama.NewBroker(box.Broker.Addr)
		require.NoError(t, broker.Open(nil))
		defer broker.Close()
		versions, err := broker.ApiVersions(&sarama.ApiVersionsRequest{})
		require.NoError(t, err)
		const createTopics = 19
		at := slices.IndexFunc(versions.ApiKeys, func(key sarama.ApiVersionsResponseKey) bool { return key.ApiKey == createTopics })
		assert.EqualValues(t, 4, versions.ApiKeys[at].MaxVersion, "later versions list configs with a source that Java refuses")
	})

	t.Run("the front needs no key", func(t *testing.T) {
		code, reply := call(t, http.MethodPost, weaviate.URL+"/v1/schema", `{"class": "Kept"}`)
		require.Equal(t, http.StatusOK, code, reply)
		require.NoError(t, writeObject(t, weaviate.GRPCAddr))
		code, reply = call(t, http.MethodGet, weaviate.URL+"/v1/nodes?output=verbose", "")
		assert.Equal(t, http.StatusOK, code)
		assert.Contains(t, reply, "HEALTHY")
	})

	t.Run("the server needs its key", func(t *testing.T) {
		code, _ := call(t, http.MethodGet, weaviate.DirectURL+"/v1/schema", "")
		assert.Equal(t, http.StatusUnauthorized, code)
		code, _ = call(t, http.MethodGet, weaviate.URL+"/v1/schema", "", "Authorization", "Bearer wrong")
		assert.Equal(t, http.StatusUnauthorized, code)
		assert.ErrorContains(t, writeObject(t, weaviate.DirectGRPCAddr), "unauthorized")
	})

	t.Run("web pages are refused", func(t *testing.T) {
		for _, url := range []string{weaviate.URL + "/v1/schema", "http://" + weaviate.GRPCAddr, box.Registry.URL + "/subjects"} {
			code, _ := call(t, http.MethodGet, url, "", "Origin", "http://site.example")
			assert.Equal(t, http.StatusForbidden, code, url)
			code, _ = call(t, http.MethodGet, url, "", "Host", "site.example")
			assert.Equal(t, http.StatusForbidden, code, url)
		}
	})

	t.Run("the cluster API is closed", func(t *testing.T) {
		_, err := net.Dial("tcp", weaviate.ClusterAPIAddr())
		assert.ErrorContains(t, err, "connection refused")
	})

	t.Run("the environment is not inherited", func(t *testing.T) {
		_, reply := call(t, http.MethodGet, weaviate.URL+"/v1", "")
		assert.Contains(t, reply, "/v1/meta")
		assert.NotContains(t, reply, "inherited.example")
	})

	t.Run("an outage keeps data and ports", func(t *testing.T) {
		weaviate.Stop()
		code, _ := call(t, http.MethodGet, weaviate.URL+"/v1/schema", "")
		assert.Equal(t, http.StatusServiceUnavailable, code)
		assert.Equal(t, codes.Unavailable, status.Code(writeObject(t, weaviate.GRPCAddr)))

		require.NoError(t, weaviate.Start(t.Context()))
		awaitObject(t, weaviate.URL)
		assert.NoError(t, writeObject(t, weaviate.GRPCAddr))
	})

	t.Run("a crashed server starts again", func(t *testing.T) {
		process, err := os.FindProcess(weaviate.PID())
		require.NoError(t, err)
		require.NoError(t, process.Kill())
		require.NoError(t, weaviate.Start(t.Context()))
		testenv.Eventually(t, testenv.Timeout, func() error { return writeObject(t, weaviate.GRPCAddr) })
	})

	t.Run("closing leaves nothing", func(t *testing.T) {
		pid, dir := weaviate.PID(), filepath.Dir(weaviate.LogPath())
		require.DirExists(t, filepath.Join(dir, "data"))
		box.Close()
		awaitGone(t, pid)
		assert.NoDirExists(t, dir)
		for _, addr := range []string{box.Broker.Addr, box.Registry.URL, weaviate.URL, weaviate.GRPCAddr} {
			assertFree(t, portOf(t, addr))
		}
		assert.ErrorContains(t, weaviate.Start(t.Context()), "closed")
	})
}

func TestFailedStartShowsTheLog(t *testing.T) {
	_, err := sandbox.InstallWeaviate(t.Context(), os.Stderr)
	require.NoError(t, err)
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)

	_, err = sandbox.StartWeaviate(t.Context(), sandbox.WeaviateOptions{Env: []string{"GRPC_PORT=many"}})
	assert.ErrorContains(t, err, "parse GRPC_PORT")
	left, _ := os.ReadDir(temp)
	assert.Empty(t, left)
}

func TestPortInUseIsReportedBeforeTheBuild(t *testing.T) {
	t.Setenv("VECSINK_CACHE_DIR", t.TempDir())
	t.Setenv("PATH", "") // a build would fail with another message
	taken, err := sandbox.Listen("a test", 0)
	require.NoError(t, err)
	defer taken.Close()
	port := portOf(t, taken.Addr().String())
	block, err := sandbox.ReservePorts()
	require.NoError(t, err)
	defer block.Close()
	free := block.Port(0)

	for what, ports := range map[string]sandbox.Ports{
		"the Kafka broker":    {Broker: port},
		"the Schema Registry": {Broker: free, Registry: port},
		"Weaviate's REST API": {Registry: free, WeaviateHTTP: port},
		"Weaviate's gRPC API": {WeaviateHTTP: free, WeaviateGRPC: port},
	} {
		_, err := sandbox.Start(t.Context(), sandbox.Options{Ports: ports})
		assert.ErrorContains(t, err, "port "+strconv.Itoa(port)+", wanted for "+what+", is already in use")
		assertFree(t, free)
	}
}

// call sends a request with headers given as names and values in turn.
func call(t *testing.T, method, url, body string, headers ...string) (code int, reply string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

// awaitObject waits, as a server that has just started is ready before it has loaded its collections.
func awaitObject(t *testing.T, url string) {
	t.Helper()
	testenv.Eventually(t, testenv.Timeout, func() error {
		if code, reply := call(t, http.MethodGet, url+"/v1/objects/Kept/"+objectID, ""); code != http.StatusOK {
			return fmt.Errorf("%d %s", code, reply)
		}
		return nil
	})
}

func writeObject(t *testing.T, addr string) error {
	t.Helper()
	conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer conn.Close()
	// Larger than HTTP/2's flow-control windows, as a real batch is.
	properties, err := structpb.NewStruct(map[string]any{"text": strings.Repeat(" ", 5<<20)})
	require.NoError(t, err)
	object := &pb.BatchObject{Collection: "Kept", Uuid: objectID, Properties: &pb.BatchObject_Properties{NonRefProperties: properties}}
	reply, err := pb.NewWeaviateClient(conn).BatchObjects(t.Context(), &pb.BatchObjectsRequest{
		Objects:          []*pb.BatchObject{object},
		ConsistencyLevel: pb.ConsistencyLevel_CONSISTENCY_LEVEL_ALL.Enum(),
	})
	if refused := reply.GetErrors(); len(refused) > 0 {
		return errors.New(refused[0].GetError())
	}
	return err
}

func portOf(t *testing.T, addr string) int {
	t.Helper()
	port, err := strconv.Atoi(addr[strings.LastIndex(addr, ":")+1:])
	require.NoError(t, err)
	return port
}

func assertFree(t *testing.T, port int) {
	t.Helper()
	listener, err := sandbox.Listen("a test", port)
	require.NoError(t, err)
	require.NoError(t, listener.Close())
}
