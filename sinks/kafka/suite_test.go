package kafka_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/connector/sinktest"
	"vecsink/sinks/kafka"
	"vecsink/test/chunktest"
	"vecsink/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestTheSuite(t *testing.T) { runSuite(t, testenv.Broker(t)) }

func runSuite(t *testing.T, broker *testenv.Kafka) {
	t.Helper()
	fronts := map[*testing.T]string{}
	suite := sinktest.Target{
		Plugin:  kafka.Sink,
		NoSkips: true,
		Config: func(t *testing.T, host *connector.Host, via func(string) string) map[string]string {
			if fronts[t] == "" {
				fronts[t] = advertise(t, broker.Addr, via)
			}
			host.Kafka = map[string]string{"bootstrap.servers": fronts[t]}
			return map[string]string{"output.topic.partitions": "3"}
		},
		Refuse: func(doc *connector.Document) { doc.Vectors[0].Dense[0] = float32(math.NaN()) },
	}
	sinktest.Run(t, suite)
	chunktest.Run(t, suite)
}

// advertise returns an address behind via at which the broker names that same address as
// its own. Otherwise clients would go round the proxy after their first request.
func advertise(t *testing.T, broker string, via func(string) string) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	front := via(listener.Addr().String())
	onWire := func(address string) []byte {
		parsed := netip.MustParseAddrPort(address)
		return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
	}
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", broker)
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		for size := make([]byte, 4); err == nil; {
			_, err = io.ReadFull(server, size)
			if err == nil {
				reply := make([]byte, binary.BigEndian.Uint32(size))
				_, _ = io.ReadFull(server, reply)
				_, err = (&net.Buffers{size, bytes.ReplaceAll(reply, onWire(broker), onWire(front))}).WriteTo(client)
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return front
}
