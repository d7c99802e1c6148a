// Package grpcclient connects a sink to a store that speaks gRPC.
package grpcclient

import (
	"crypto/tls"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"vecsink/connector"
	"vecsink/internal/network/grpcfence"
)

// New returns a client for host:port, which connects behind the fence when it is first
// used. It speaks TLS unless secure is nil.
func New(address string, secure *tls.Config, fence *connector.Fence, more ...grpc.DialOption) (*grpc.ClientConn, error) {
	security := insecure.NewCredentials()
	if secure != nil {
		security = credentials.NewTLS(secure)
	}
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = 100*time.Millisecond, 2*time.Second // the task does the longer waiting
	const maxReplyBytes = 256 << 20                                               // errors quote the values that they are about
	return grpc.NewClient("dns:///"+address, slices.Concat([]grpc.DialOption{
		grpc.WithTransportCredentials(grpcfence.Credentials(fence, security)),
		grpc.WithDisableServiceConfig(),
		grpc.WithWriteBufferSize(256 << 10),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second}),
		// Servers punish pings more frequent than this. The timeout also ends a connection whose peer has vanished.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 5 * time.Minute, Timeout: 30 * time.Second}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplyBytes)),
	}, more)...)
}
