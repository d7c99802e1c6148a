package weaviate

import (
	"context"

	"google.golang.org/grpc"

	"vecsink/connector"
)

// SinkOver is Sink with its gRPC calls made on conn.
func SinkOver(conn grpc.ClientConnInterface) connector.Plugin[connector.Sink] {
	plugin := Sink
	plugin.New = func(config connector.Config) (connector.Sink, error) {
		s, err := newSink(config)
		if err != nil {
			return nil, err
		}
		return rewired{s.(*sink), conn}, nil
	}
	return plugin
}

type rewired struct {
	*sink
	conn grpc.ClientConnInterface
}

func (r rewired) Open(ctx context.Context) error {
	err := r.sink.Open(ctx)
	if err == nil {
		route := r.batches.(*route)
		route.grpc.calls = r.conn
		route.confirmed.Store(true)
	}
	return err
}

// MarkGuessed makes a sink that is not open yet take its gRPC address for one that followed the REST address.
func MarkGuessed(s connector.Sink) { s.(*sink).client.grpcGuessed = true }
