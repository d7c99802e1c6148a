package qdrant

import (
	"context"
	"fmt"

	pb "github.com/qdrant/go-client/qdrant"
	"golang.org/x/mod/semver"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"vecsink/connector"
	"vecsink/internal/schema"
	"vecsink/sinks/internal/grpcclient"
)

type sink struct {
	settings
	conn    *grpc.ClientConn // nil until Open
	schemas *schema.Manager[*collection, *pb.Vectors]
}

func newSink(config connector.Config) (connector.Sink, error) {
	settings, err := readSettings(config)
	if err != nil {
		return nil, err
	}
	s := &sink{settings: settings}
	s.schemas = schema.NewManager(s, "collection", schema.ReadPolicy(config), s.host)
	return s, nil
}

func (s *sink) pointsAPI() pb.PointsClient { return pb.NewPointsClient(s.conn) }

func (s *sink) collectionsAPI() pb.CollectionsClient { return pb.NewCollectionsClient(s.conn) }

func (s *sink) Open(ctx context.Context) error {
	if s.conn == nil {
		conn, err := grpcclient.New(s.address, s.tls, &s.host.Fence, grpc.WithUnaryInterceptor(s.intercept))
		if err != nil {
			return connector.Fatal.Mark(fmt.Errorf("%s: %w", urlKey, err))
		}
		s.conn = conn
	}
	// Unlike the health check, this needs the key.
	if _, err := s.collectionsAPI().List(ctx, &pb.ListCollectionsRequest{}); err != nil {
		return fmt.Errorf("connecting to %s: %w", urlKey, err)
	}
	return s.checkVersion(ctx)
}

// oldestVersion is the first that reads the dense, sparse and multi_dense forms of a vector.
const oldestVersion = "1.12.2"

func (s *sink) checkVersion(ctx context.Context) error {
	reply, err := pb.NewQdrantClient(s.conn).HealthCheck(ctx, &pb.HealthCheckRequest{})
	if err != nil && !hasCode(err, codes.Unimplemented) && !hasCode(err, codes.PermissionDenied) { // a proxy may pass only the data's calls
		return fmt.Errorf("connecting to %s: %w", urlKey, err)
	}
	if version := "v" + reply.GetVersion(); semver.IsValid(version) && semver.Compare(version, "v"+oldestVersion) < 0 {
		return connector.Fatal.Mark(fmt.Errorf("vecsink needs Qdrant %s or later, and the server is %s; upgrade it", oldestVersion, reply.GetVersion()))
	}
	return nil
}

func (s *sink) Close() error {
	if s.conn == nil {
		return nil
	}
	return s.conn.Close()
}
