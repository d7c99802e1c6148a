// Package sandbox runs what a pipeline needs around it, with Go alone: an
// embedded Kafka broker, an embedded Schema Registry and a real Weaviate
// process. All of it is for this machine only and keeps no data once closed.
package sandbox

import (
	"context"
	"io"
)

// Ports are the loopback ports to serve on. Zero means any free port.
type Ports struct {
	Broker       int
	Registry     int
	WeaviateHTTP int
	WeaviateGRPC int
}

// Options configure [Start].
type Options struct {
	Ports Ports
	// Progress receives reports on the first build of Weaviate. It may be nil.
	Progress io.Writer
}

// A Sandbox is a running broker, registry and Weaviate.
type Sandbox struct {
	Broker   *Broker
	Registry *Registry
	Weaviate *Weaviate
}

// Start returns when all three servers are ready; ctx bounds only that wait.
// Every port is bound before Weaviate is built, so a clash shows at once.
func Start(ctx context.Context, opts Options) (_ *Sandbox, err error) {
	s := &Sandbox{}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	s.Broker, err = StartBroker(opts.Ports.Broker, forJavaClients())
	if err != nil {
		return nil, err
	}
	s.Registry, err = StartRegistry(opts.Ports.Registry)
	if err != nil {
		return nil, err
	}
	s.Weaviate, err = StartWeaviate(ctx, WeaviateOptions{
		HTTPPort: opts.Ports.WeaviateHTTP,
		GRPCPort: opts.Ports.WeaviateGRPC,
		Progress: opts.Progress,
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Close stops the servers and discards their data. It is safe to call twice.
func (s *Sandbox) Close() {
	if s.Weaviate != nil {
		s.Weaviate.Close()
	}
	if s.Registry != nil {
		s.Registry.Close()
	}
	if s.Broker != nil {
		s.Broker.Close()
	}
}
