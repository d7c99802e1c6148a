// Package protocol is the Go side of what a worker and a plugin's process say to each other, which
// sink.proto and data.proto define. A sink written in Go needs only [vecsink/plugin.Serve].
//
// `make proto` generates the code for sink.proto. The messages of data.proto are encoded and decoded
// here without generated code, which would allocate several times for each field of each record.
package protocol

import (
	"context"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"vecsink/connector"
)

// Version is that of the protocol.
const Version = 2

// BufferBytes lets a batch cross the socket in few system calls.
const BufferBytes = 256 << 10

// Handshake tells a plugin that a worker has started it.
var Handshake = goplugin.HandshakeConfig{ProtocolVersion: Version, MagicCookieKey: "VECSINK_PLUGIN", MagicCookieValue: "sink"}

// The arguments with which the executable answers one question on its standard output, in JSON.
const (
	// DescribeCommand prints a [Description]. Only `vecsink plugin package` uses it, to write the manifest.
	DescribeCommand = "describe"
	// ValidateCommand reads a [ValidateRequest] and prints a [ValidateResponse].
	ValidateCommand = "validate"
)

// A Description is the part of a manifest that a plugin declares.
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

// ServiceName is the entry of [Services] that a worker dispenses, which gives it a [SinkClient].
const ServiceName = "sink"

// Services returns go-plugin's table of services. The server is nil on the worker's side.
func Services(server SinkServer) goplugin.PluginSet {
	return goplugin.PluginSet{ServiceName: &service{server: server}}
}

type service struct {
	goplugin.NetRPCUnsupportedPlugin
	server SinkServer
}

func (s *service) GRPCServer(_ *goplugin.GRPCBroker, server *grpc.Server) error {
	RegisterSinkServer(server, s.server)
	return nil
}

func (s *service) GRPCClient(_ context.Context, _ *goplugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return NewSinkClient(conn), nil
}
