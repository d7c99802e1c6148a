package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/fluviotest"
	"vecsink/test/testenv"
)

// A fluvioStream is a stream whose topic is in Fluvio, with a worker that has no Kafka.
type fluvioStream struct {
	*stream
	cluster  *fluviotest.Cluster
	settings keys
}

func newFluvioStream(t *testing.T, cluster *fluviotest.Cluster, topic string, env ...string) *fluvioStream {
	s := &fluvioStream{cluster: cluster, stream: &stream{store: testenv.Weaviate(t), name: topic, collection: strings.ToUpper(topic[:1]) + topic[1:]}}
	s.settings = merged(workerKeys(&testenv.Kafka{}), keys{"embedded.broker.dir": t.TempDir()})
	s.start(t, env...)
	return s
}

func (s *fluvioStream) start(t *testing.T, env ...string) {
	cmd := workerCommand(t, s.settings)
	cmd.Env = append(os.Environ(), env...)
	s.worker = joinWorker(t, cmd)
}

func (s *fluvioStream) source() keys {
	return keys{"source": "fluvio", "fluvio.address": s.cluster.Addr}
}

func (s *fluvioStream) awaitAnswer(path, part string) {
	s.t.Helper()
	testenv.Eventually(s.t, waitTimeout, func() error {
		if _, answer := s.request(http.MethodGet, path, nil); !strings.Contains(answer, part) { //nolint:bodyclose // closed already
			return fmt.Errorf("%s lacks %s; status: %+v", answer, part, s.status(s.name))
		}
		return nil
	})
}

func TestAKillInTheMiddleOfAFluvioStreamLosesNothing(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.Start(t)
	const partitions, rounds, objects = 3, 4, 300
	s := newFluvioStream(t, cluster, cluster.NewTopic(t, partitions))
	gate := startProxy(t, s.store.GRPCAddr)
	s.connect(s.source(), byKey, s.tolerant(), keys{"tasks.max": "2", "fluvio.empty.is.tombstone": "true", "weaviate.grpc.url": gate.Addr})
	want := map[string]props{}
	produce := func(round int) {
		for partition := range partitions {
			var messages []testenv.Message
			for i := partition; i < objects; i += partitions {
				key, value := fmt.Sprint("key", i), ""
				delete(want, key)
				if (i+round)%5 > 0 {
					want[key], value = props{"round": float64(round)}, fmt.Sprintf(`{"round": %d}`, round)
				}
				messages = append(messages, kv(key, value))
			}
			cluster.Produce(t, s.name, partition, fluviotest.Codec(round), append(messages, kv("bad", "{"))...)
		}
	}
	awaitRounds := func(count int) {
		for partition := range partitions {
			s.awaitAnswer(s.path("/offsets"), fmt.Sprintf(`{"kafka_offset":%d},"partition":{"kafka_partition":%d,`, count*(objects/partitions+1), partition))
		}
	}
	produce(0)
	awaitRounds(1)
	gate.SetHeld(true)
	produce(1)
	produce(2)
	s.awaitAnswer("/overview", fmt.Sprintf(`"lag":%d`, 2*(objects+partitions)))
	s.signal(syscall.SIGKILL)
	require.Error(t, s.exit())
	gate.SetDown(true)
	gate.SetHeld(false)
	gate.SetDown(false)

	s.start(t) // whose folder has the connector
	produce(3)
	awaitRounds(rounds)
	requireObjects(t, want, s.store.Objects(t, s.collection))
	require.Contains(t, s.expect(http.StatusOK, http.MethodPost, s.path("/verify"), `{}`), `"result":{"counts":{},`)
	require.Contains(t, s.expect(http.StatusOK, http.MethodGet, s.path("/dead-letters"), nil), "not valid JSON")
	require.Contains(t, refusedStart(t, s.settings), "another worker uses")

	require.Contains(t, s.errorMessage(http.StatusBadRequest, http.MethodDelete, s.path("/offsets"), nil), "STOPPED")
	s.expect(http.StatusNoContent, http.MethodPut, s.path("/stop"), nil)
	s.expect(http.StatusOK, http.MethodDelete, s.path("/offsets"), nil)
	require.JSONEq(t, `{"offsets": []}`, s.expect(http.StatusOK, http.MethodGet, s.path("/offsets"), nil))
	s.expect(http.StatusOK, http.MethodPatch, s.path("/offsets"),
		fmt.Sprintf(`{"offsets": [{"partition": {"kafka_topic": %q, "kafka_partition": 1}, "offset": {"kafka_offset": 7}}]}`, s.name))
	s.awaitAnswer(s.path("/offsets"), `"kafka_offset":7`)
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/resume"), nil)
	awaitRounds(rounds)
	s.expect(http.StatusAccepted, http.MethodPut, s.path("/pause"), nil)
	s.awaitTasks(s.name, "PAUSED", "")
	s.terminate()
}

func TestAFluvioProfileGivesTheAddressAndMutualTLS(t *testing.T) {
	t.Parallel()
	authority := certify(t, "authority", nil)
	client := certify(t, "client", authority)
	server := certify(t, "fluvio.local", authority, "fluvio.local", "*.fluvio.local")
	var asked sync.Map
	cluster := fluviotest.StartFake(t, &tls.Config{
		ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: authority.pool(),
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			asked.Store(hello.ServerName, nil)
			return &server.Certificate, nil
		},
	})
	topic := testenv.UniqueName(t, "secured")
	cluster.AddTopic(topic, 1)
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, ".fluvio"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(home, ".fluvio", "config"), fmt.Appendf(nil, `version = "2.0"
current_profile = "cloud"
profile.cloud.cluster = "a"
profile.files.cluster = "b"
profile.unverified.cluster = "c"

[cluster.a]
endpoint = %[1]q
tls = {tls_policy = "verified", tls_source = "inline", certs = {domain = "fluvio.local", key = %[2]q, cert = %[3]q, ca_cert = %[4]q}}

[cluster.b]
addr = %[1]q
tls = {tls_policy = "verify", tls_source = "file", certs = {domain = "fluvio.local", key = %[5]q, cert = %[6]q, ca_cert = %[7]q}}

[cluster.c]
endpoint = %[1]q
tls.tls_policy = "anonymous"
`, cluster.Addr, client.keyPEM, client.certPEM, authority.certPEM, fileWith(t, client.keyPEM), fileWith(t, client.certPEM), fileWith(t, authority.certPEM)), 0o600))

	s := newFluvioStream(t, cluster.Cluster, topic, "HOME="+home)
	ownKeys := merged(s.source(), underPrefix("fluvio.", merged(authority.asTrustStore(), client.asKeyStore())), keys{"fluvio.tls": "true", "fluvio.tls.domain": "fluvio.local"})
	for i, config := range []keys{{}, {"fluvio.profile": "files"}, ownKeys} {
		s.connect(keys{"source": "fluvio", "value.converter": "StringConverter"}, config)
		cluster.Append(topic, 0, fluviotest.Batch(t, fluviotest.Plain, kv("", "text")))
		s.awaitAnswer(s.path("/offsets"), fmt.Sprintf(`"kafka_offset":%d`, i+1))
	}
	require.Equal(t, 3, s.store.Count(t, s.collection))
	_, named := asked.Load("spu-0.fluvio.local")
	require.True(t, named, "an SPU is asked for under its own name")

	s.connect(keys{"source": "fluvio", "value.converter": "StringConverter", "fluvio.profile": "unverified"})
	s.awaitTasks(s.name, "FAILED", "failed to verify certificate")
	s.connect(keys{"source": "fluvio", "value.converter": "StringConverter", "fluvio.profile": "missing"})
	s.awaitTasks(s.name, "FAILED", `has no profile "missing"`)
}

func TestAFluvioTopicThatIsCreatedAgainWhileNoTaskRunsFailsTheTask(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.Start(t)
	s := newFluvioStream(t, cluster, cluster.NewTopic(t, 1))
	s.connect(s.source(), byKey)
	cluster.Produce(t, s.name, 0, fluviotest.Plain, kv("a", `{}`))
	s.awaitAnswer(s.path("/offsets"), `"kafka_offset":1`)
	s.whilePaused(func() {
		cluster.DeleteTopic(t, s.name)
		cluster.CreateTopic(t, s.name, 1)
		cluster.Produce(t, s.name, 0, fluviotest.Plain, kv("b", `{}`), kv("c", `{}`))
	})
	s.failure("the connector's offset is gone")
	s.connect(s.source(), byKey, keys{"lost.records.policy": "continue"})
	s.awaitCount(3)
}

func TestOffsetsStartOverWithAFluvioTopicThatIsCreatedAgain(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.Start(t)
	s := newFluvioStream(t, cluster, cluster.NewTopic(t, 1))
	s.connect(s.source(), byKey, keys{"lost.records.policy": "continue"})
	cluster.Produce(t, s.name, 0, fluviotest.Plain, kv("a", `{}`), kv("b", `{}`), kv("c", `{}`))
	s.awaitAnswer(s.path("/offsets"), `{"kafka_offset":3}`)
	cluster.DeleteTopic(t, s.name)
	s.awaitAnswer(s.path("/offsets"), `{"offsets":[]}`)
	cluster.CreateTopic(t, s.name, 1)
	cluster.Produce(t, s.name, 0, fluviotest.Plain, kv("d", `{}`))
	s.awaitAnswer(s.path("/offsets"), `{"kafka_offset":1}`)
}
