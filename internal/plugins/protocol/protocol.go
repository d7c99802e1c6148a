// Package protocol is what a worker and a plugin's process say to each other. Plugins that
// were built long ago depend on it, so a change needs a new Version, served beside the old.
package protocol

import (
	"context"
	"sync"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"vecsink/connector"
	"vecsink/internal/pipeline/rowcodec"
)

// Version is that of this protocol.
const Version = 1

// BufferBytes lets a batch cross in few system calls.
const BufferBytes = 256 << 10

// Handshake tells a plugin that a worker has started it.
var Handshake = goplugin.HandshakeConfig{ProtocolVersion: Version, MagicCookieKey: "VECSINK_PLUGIN", MagicCookieValue: "sink"}

// The arguments with which the executable answers one question on its standard output, in JSON.
const (
	DescribeCommand = "describe" // gives a Description
	ValidateCommand = "validate" // takes the config's values, and gives a Verdict
)

// A Description is what a plugin says of itself.
type Description struct {
	Protocol int    `json:"protocol"`
	Class    string `json:"class"`
	Doc      string `json:"description"`
	Keys     []Key  `json:"keys"`
}

// A Key is a [connector.Key] without its Check, which runs in the plugin.
type Key struct {
	Name      string           `json:"name"`
	Type      connector.Type   `json:"type"`
	Default   string           `json:"default,omitempty"`
	Required  bool             `json:"required,omitempty"`
	Doc       string           `json:"description,omitempty"`
	Choices   []string         `json:"choices,omitempty"`
	Address   bool             `json:"address,omitempty"`
	Prominent bool             `json:"prominent,omitempty"`
	Affects   connector.Effect `json:"affects,omitempty"`
}

// A Verdict is what a plugin makes of a config.
type Verdict struct {
	Faults  []*connector.Fault
	Implied map[string]string
	// The sink's [connector.Capabilities].
	Prepares, Reads, Scans, Previews, Searches bool
}

// A Handler answers a call. It fills in the reply's Err, never its own.
type Handler func(ctx context.Context, request *Request) *Reply

const (
	pluginName = "sink"
	service    = "vecsink.plugin.v1.Sink"
)

// Plugins is go-plugin's table. The handler is nil on the worker's side.
func Plugins(handler Handler) goplugin.PluginSet {
	return goplugin.PluginSet{pluginName: &carrier{handler: handler}}
}

// A carrier has one gRPC method, whose messages are bytes. Generated messages would cost
// several allocations for each field of each record.
type carrier struct {
	goplugin.NetRPCUnsupportedPlugin
	handler Handler
}

func (c *carrier) GRPCServer(_ *goplugin.GRPCBroker, server *grpc.Server) error {
	server.RegisterService(&grpc.ServiceDesc{ServiceName: service, Methods: []grpc.MethodDesc{{MethodName: "Call", Handler: c.serve}}}, nil)
	return nil
}

func (c *carrier) serve(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // gRPC's signature
	var message wrapperspb.BytesValue
	if err := decode(&message); err != nil {
		return nil, err
	}
	request := Request{Bytes: len(message.Value)}
	reader := rowcodec.NewReader(message.Value)
	request.code(reader)
	if reader.Err() != nil {
		return nil, reader.Err()
	}
	var writer rowcodec.Coder
	c.handler(ctx, &request).code(&writer)
	return wrapperspb.Bytes(writer.Written()), nil
}

func (c *carrier) GRPCClient(_ context.Context, _ *goplugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return &Caller{conn}, nil
}

// A Caller is the worker's end of a connection.
type Caller struct{ conn *grpc.ClientConn }

// Connect dials the client's process.
func Connect(client *goplugin.Client) (*Caller, error) {
	connection, err := client.Client()
	if err != nil {
		return nil, err
	}
	caller, err := connection.Dispense(pluginName)
	if err != nil {
		return nil, err
	}
	return caller.(*Caller), nil
}

var writers = sync.Pool{New: func() any { return new(rowcodec.Coder) }}

// Call returns an error if the plugin gave no answer. The sink's own errors are in the reply.
func (c *Caller) Call(ctx context.Context, request *Request) (*Reply, error) {
	writer := writers.Get().(*rowcodec.Coder)
	defer writers.Put(writer) // gRPC has copied its bytes by then
	writer.Reset()
	request.code(writer)
	var answer wrapperspb.BytesValue
	if err := c.conn.Invoke(ctx, "/"+service+"/Call", wrapperspb.Bytes(writer.Written()), &answer); err != nil {
		return nil, err
	}
	var reply Reply
	reader := rowcodec.NewReader(answer.Value)
	reply.code(reader)
	return &reply, reader.Err()
}
