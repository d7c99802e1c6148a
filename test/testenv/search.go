//go:build full

package testenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// A SearchServer is a real OpenSearch or Elasticsearch. Give indexes names that no other run has.
type SearchServer struct {
	// URL may hold a user and a password.
	URL string
}

const (
	openSearchVersion    = "3.5.0"
	elasticsearchVersion = "9.2.0"

	// Arguments: the HTTP and transport ports.
	searchSettings = `discovery.type: single-node
network.host: 127.0.0.1
http.port: %d
transport.port: %d
cluster.routing.allocation.disk.threshold_enabled: false
`
	searchJavaOptions = "-Xms768m -Xmx768m"
	// quickStart makes a JVM start with the least work, at the cost of its speed afterwards.
	quickStart = "-XX:TieredStopAtLevel=1 -XX:-UseG1GC -XX:+UseSerialGC -XX:-AlwaysPreTouch -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)

var (
	openSearchURL    = sharedSearchServer(searchSetup{name: "opensearch", install: installOpenSearch})
	elasticsearchURL = sharedSearchServer(searchSetup{name: "elasticsearch", install: installElasticsearch, settings: "xpack.security.enabled: false\n"})
)

// OpenSearch returns the server, with the k-NN plugin, that all tests of the binary share,
// or the one that VECSINK_TEST_OPENSEARCH_URL names. The plugin lacks its native engines.
func OpenSearch(t testing.TB) *SearchServer {
	t.Helper()
	return &SearchServer{openSearchURL(t)}
}

// NewOpenSearch starts an OpenSearch for this test alone. It is made to start quickly, and not for measuring speed.
func NewOpenSearch(t testing.TB) (*SearchServer, *Server) {
	t.Helper()
	client, server, err := searchSetup{name: "opensearch", install: installLeanOpenSearch, javaOptions: quickStart}.start(t.Cleanup)
	require.NoError(t, err)
	return client, server
}

// Elasticsearch returns the server that all tests of the binary share, or the one that
// VECSINK_TEST_ELASTICSEARCH_URL names. It is Elastic's build for tests, with few modules.
func Elasticsearch(t testing.TB) *SearchServer {
	t.Helper()
	return &SearchServer{elasticsearchURL(t)}
}

func installOpenSearch(d *daemon) error {
	env, err := Conda("opensearch="+openSearchVersion, "openjdk=21")
	if err != nil {
		return err
	}
	plugin, err := mavenZip("org.opensearch.plugin:opensearch-knn:" + openSearchVersion + ".0")
	if err != nil {
		return err
	}
	return errors.Join(d.mirror(filepath.Join(env, "libexec", "opensearch"), "home"), d.mirror(plugin, "home/plugins/opensearch-knn"))
}

// installLeanOpenSearch leaves out the modules that neither vecsink nor the k-NN plugin needs.
func installLeanOpenSearch(d *daemon) error {
	if err := installOpenSearch(d); err != nil {
		return err
	}
	modules, err := os.ReadDir(d.path("home", "modules"))
	for _, module := range modules {
		if !slices.Contains([]string{"transport-netty4", "transport-grpc", "lang-painless"}, module.Name()) {
			err = errors.Join(err, os.RemoveAll(d.path("home", "modules", module.Name())))
		}
	}
	return err
}

func installElasticsearch(d *daemon) error {
	unpacked, err := mavenZip("org.elasticsearch.distribution.integ-test-zip:elasticsearch:" + elasticsearchVersion)
	if err != nil {
		return err
	}
	return d.mirror(filepath.Join(unpacked, "elasticsearch-"+elasticsearchVersion), "home")
}

// A searchSetup says how to install and run a search server.
type searchSetup struct {
	name    string
	install func(*daemon) error
	// settings and javaOptions are added to those that all search servers get.
	settings, javaOptions string
}

func sharedSearchServer(setup searchSetup) func(testing.TB) string {
	return shared(func() (string, error) {
		if address := os.Getenv("VECSINK_TEST_" + strings.ToUpper(setup.name) + "_URL"); address != "" {
			return strings.TrimRight(address, "/"), nil
		}
		client, _, err := setup.start(onExit)
		if err != nil {
			return "", err
		}
		return client.URL, nil
	})
}

func (s searchSetup) start(cleanUp func(func())) (*SearchServer, *Server, error) {
	java, err := Conda("opensearch="+openSearchVersion, "openjdk=21")
	if err != nil {
		return nil, nil, err
	}
	d, err := newDaemon(s.name, cleanUp)
	if err != nil {
		return nil, nil, err
	}
	if err := errors.Join(
		s.install(d),
		os.Mkdir(d.path("tmp"), 0o755), disown(d.path("tmp")),
		d.mirror(filepath.Join(java, "lib"), "lib"),
		os.RemoveAll(d.path("home", "logs", "gc.log")),
		d.write("home/config/"+s.name+".yml", fmt.Sprintf(searchSettings, d.ports.Port(0), d.ports.Port(1))+s.settings),
	); err != nil {
		return nil, nil, err
	}
	client := &SearchServer{fmt.Sprintf("http://127.0.0.1:%d", d.ports.Port(0))}
	server := &Server{
		name: s.name, logPath: d.path("output.log"), shutdown: syscall.SIGTERM,
		command: func() *exec.Cmd {
			cmd := d.command(d.path("home", "bin", s.name))
			for _, prefix := range []string{"OPENSEARCH", "ES"} {
				cmd.Env = append(cmd.Env,
					prefix+"_JAVA_HOME="+d.path("lib", "jvm"), prefix+"_JAVA_OPTS="+searchJavaOptions+" "+s.javaOptions, prefix+"_TMPDIR="+d.path("tmp"))
			}
			return cmd
		},
		ready: func() error {
			_, err := client.Try(http.MethodGet, "/_cluster/health?wait_for_status=yellow", "")
			return err
		},
	}
	cleanUp(server.Kill)
	return client, server, server.Start()
}

// Do sends a request that should succeed to a path such as "/books/_doc/1", and returns the reply.
func (s *SearchServer) Do(t testing.TB, method, path, body string) string {
	t.Helper()
	reply, err := s.Try(method, path, body)
	require.NoError(t, err)
	return reply
}

// Try is Do for a request that may fail.
func (s *SearchServer) Try(method, path, body string) (string, error) {
	request, err := http.NewRequestWithContext(context.Background(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := storeClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %d %s", method, path, response.StatusCode, reply)
	}
	return string(reply), err
}
