// Package plugin serves a sink from a process of its own, which a worker starts, and starts
// again if it crashes or hangs. The sink is written against package connector, exactly as
// a built-in one is. `vecsink plugin new` writes a module to start from.
package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"vecsink/connector"
	"vecsink/internal/jsonvalue"
	"vecsink/internal/plugins/protocol"
	"vecsink/record"
)

// Serve is all of a plugin's main. It returns when the worker is done with the process.
//
// Each task has a process, and each process one instance of the sink. Its [connector.Host]
// has only Connector, DryRun and Log, and a document's Record lacks the bytes of the value.
// A document may be prepared more than once. A [connector.Mapper] is refused.
func Serve(sink connector.Plugin[connector.Sink]) {
	if len(os.Args) > 1 {
		if err := answer(sink, os.Args[1]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	go exitWithWorker()
	// With its small heap the process would collect garbage after nearly every batch. Untouched, this takes no memory.
	ballast := make([]byte, 32<<20)
	defer runtime.KeepAlive(ballast)
	s := newServer(sink)
	defer s.close()
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: protocol.Handshake, Plugins: protocol.Plugins(s.handle), Logger: hclog.NewNullLogger(),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			const window = 16 << 20 // a whole batch, with no wait for the other side
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(math.MaxInt32), grpc.ReadBufferSize(protocol.BufferBytes),
				grpc.InitialWindowSize(window), grpc.InitialConnWindowSize(window))...)
		},
	})
}

// exitWithWorker keeps a killed worker's plugin from writing on.
func exitWithWorker() {
	for worker := os.Getppid(); os.Getppid() == worker; {
		time.Sleep(200 * time.Millisecond)
	}
	os.Exit(1)
}

func answer(sink connector.Plugin[connector.Sink], command string) error {
	out := json.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr // whatever the sink prints is no part of the answer
	switch command {
	case protocol.DescribeCommand:
		return out.Encode(describe(sink))
	case protocol.ValidateCommand:
		var values map[string]string
		if err := json.NewDecoder(os.Stdin).Decode(&values); err != nil {
			return err
		}
		instance, err := connector.New(sink, values)
		can := connector.CapabilitiesOf(instance)
		if can.Mapper != nil {
			err = errors.Join(err, errors.New("a sink that maps records itself must be built into the worker"))
		}
		verdict := protocol.Verdict{
			Faults: connector.FaultsOf(err, classKey), Prepares: can.Preparer != nil, Reads: can.Reader != nil,
			Scans: can.Scanner != nil, Previews: can.Previewer != nil, Searches: can.Searcher != nil,
		}
		if sink.Implies != nil {
			config, _ := connector.ParseConfig(connector.NewHost(), "", sink.Keys, values)
			verdict.Implied = sink.Implies(config)
		}
		return out.Encode(verdict)
	default:
		return errors.New("this is a vecsink plugin, which a worker runs; see `vecsink plugin --help`")
	}
}

const classKey = "connector.class"

func describe(sink connector.Plugin[connector.Sink]) protocol.Description {
	d := protocol.Description{Protocol: protocol.Version, Class: sink.Class, Doc: sink.Doc}
	for _, key := range sink.Keys {
		d.Keys = append(d.Keys, protocol.Key{
			Name: key.Name, Type: key.Type, Default: key.Default, Required: key.Required, Doc: key.Doc,
			Choices: key.Choices, Address: key.Address, Prominent: key.Prominent, Affects: key.Affects,
		})
	}
	return d
}

// DecodeJSON reads JSON into a value whose integers stay exact, for a sink that reads objects
// back. The value points into data. [record.Value.Text] is the other way.
func DecodeJSON(data []byte) (record.Value, error) { return new(jsonvalue.Decoder).Decode(data) }
