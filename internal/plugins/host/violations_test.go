package host_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	goplugin "github.com/hashicorp/go-plugin"
	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/plugins/host"
	"vecsink/plugin/protocol"
)

// faultyVersion is the version under which the test binary runs serveFaulty.
const faultyVersion = "0.0.2"

// serveFaulty is a plugin as one might write it by mistake in another language.
func serveFaulty() {
	if len(os.Args) > 1 { // one answer serves both commands, as each ignores the other's fields
		fmt.Println(`{"protocol": 2, "class": "Faulty", "capabilities": {"prepare": true, "read": true, "preview": true, "search": true}}`)
		return
	}
	goplugin.Serve(&goplugin.ServeConfig{HandshakeConfig: protocol.Handshake, Plugins: protocol.Services(faulty{}), GRPCServer: goplugin.DefaultGRPCServer})
}

type faulty struct {
	protocol.UnimplementedSinkServer
}

func (faulty) Open(context.Context, *protocol.OpenRequest) (*protocol.OpenResponse, error) {
	return new(protocol.OpenResponse), nil
}

func (faulty) Prepare(context.Context, *protocol.PrepareRequest) (*protocol.PrepareResponse, error) {
	return &protocol.PrepareResponse{Placements: []*protocol.Placement{{Index: 1}}}, nil
}

func (faulty) Write(_ context.Context, request *protocol.WriteRequest) (*protocol.WriteResponse, error) {
	docs, err := protocol.DecodeDocuments(request.GetDocuments())
	return &protocol.WriteResponse{UnknownHandle: docs[0].Delete, Failed: map[uint32]*protocol.Error{7: {}}}, err
}

func (faulty) Read(context.Context, *protocol.DocumentsRequest) (*protocol.ObjectsResponse, error) {
	return new(protocol.ObjectsResponse), nil
}

func (faulty) Preview(context.Context, *protocol.DocumentsRequest) (*protocol.ObjectsResponse, error) {
	return &protocol.ObjectsResponse{Objects: []byte{0xff}}, nil
}

func (faulty) Search(context.Context, *protocol.SearchRequest) (*protocol.ObjectsResponse, error) {
	return &protocol.ObjectsResponse{Objects: protocol.EncodeObjects([]connector.Object{{ID: "a"}})}, nil
}

func errorOf[T any](_ T, err error) error { return err }

func TestAResponseAgainstTheProtocolFailsTheTask(t *testing.T) {
	self, err := os.ReadFile(os.Args[0])
	require.NoError(t, err)
	plugins, _ := host.Load(t.Context(), connector.Plugins{}, map[string]string{"plugin.path": install(t, t.TempDir(), faultyVersion, self)})
	sink, err := connector.New(plugins.Sinks[0], nil)
	require.NoError(t, err)
	defer sink.Close()
	can, ctx, docs := connector.CapabilitiesOf(sink), t.Context(), []*connector.Document{{}}
	for cause, err := range map[string]error{
		"index 1 of a batch of 1":   can.Prepare(ctx, docs[0]),
		"index 7 of a batch of 1":   errorOf(sink.Write(ctx, docs)),
		"unknown handle":            errorOf(sink.Write(ctx, []*connector.Document{{Delete: true}})),
		"0 objects for 1 documents": errorOf(can.Reader.Read(ctx, docs)),
		"not valid protobuf":        errorOf(can.Previewer.Preview(ctx, docs[0])),
		"0 scores for 1 hits":       errorOf(can.Searcher.Search(ctx, connector.Query{})),
		"Layout not implemented":    errorOf(can.Previewer.Layout(ctx, "items")),
	} {
		require.ErrorContains(t, err, cause)
		require.Equal(t, connector.Fatal, connector.ClassOf(err, connector.Transient), cause)
	}
}
