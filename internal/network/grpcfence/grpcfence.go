// Package grpcfence puts a gRPC client's connections behind a task's fence.
package grpcfence

import (
	"context"
	"net"

	"google.golang.org/grpc/credentials"

	"vecsink/connector"
)

// Credentials hooks the fence into the handshake, as a dialer would turn gRPC's use of proxies off.
func Credentials(fence *connector.Fence, security credentials.TransportCredentials) credentials.TransportCredentials {
	return fenced{security, fence}
}

type fenced struct {
	credentials.TransportCredentials
	fence *connector.Fence
}

func (f fenced) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	guarded := f.fence.Guard(conn)
	secured, info, err := f.TransportCredentials.ClientHandshake(ctx, authority, guarded)
	if err != nil {
		_ = guarded.Close()
	}
	return secured, info, err
}

func (f fenced) Clone() credentials.TransportCredentials {
	return fenced{f.TransportCredentials.Clone(), f.fence}
}
