// Package plugin runs a sink in a process of its own. A worker starts that process, and starts it
// again if it crashes or hangs. The sink is written against package connector, exactly as a
// built-in one is. `vecsink plugin new` writes a module to start from.
//
// A sink in another language implements the .proto files in plugin/protocol.
package plugin

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"vecsink/connector"
	"vecsink/plugin/protocol"
)

// Serve is all of a plugin's main. It returns when the worker is done with the process.
//
// Each task has a process, and each process one instance of the sink. Compared with a built-in sink:
//   - Its [connector.Host] has only Connector, DryRun, Log, Embeds, Deletes, DeadLetterTopic and Chosen.
//     Its counters are not reported.
//   - A document's Record has its topic, timestamp, key and headers, and the Origin has no value or headers.
//   - A document may be prepared more than once.
//   - A [connector.Mapper] is refused, and a [connector.Indexer] is not used.
func Serve(sink connector.Plugin[connector.Sink]) {
	if len(os.Args) > 1 {
		if err := runCommand(sink, os.Args[1]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	go exitWithWorker()
	// With a small heap, the process would collect garbage after nearly every batch.
	// The ballast is never touched, so it takes no physical memory.
	ballast := make([]byte, 32<<20)
	defer runtime.KeepAlive(ballast)
	s := newServer(sink)
	defer s.close()
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: protocol.Handshake, Plugins: protocol.Services(s), Logger: hclog.NewNullLogger(), GRPCServer: newGRPCServer,
	})
}

func newGRPCServer(options []grpc.ServerOption) *grpc.Server {
	const window = 16 << 20 // a whole batch crosses without waiting for flow control
	return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(math.MaxInt32), grpc.ReadBufferSize(protocol.BufferBytes),
		grpc.InitialWindowSize(window), grpc.InitialConnWindowSize(window))...)
}

// exitWithWorker ends the process once its worker is gone, so that it cannot go on writing.
func exitWithWorker() {
	worker := os.Getppid()
	for os.Getppid() == worker {
		time.Sleep(200 * time.Millisecond)
	}
	os.Exit(1)
}
