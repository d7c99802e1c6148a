package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"vecsink/connector"
	"vecsink/internal/files/folders"
	"vecsink/internal/sandbox"
)

func devCommand(plugins connector.Plugins) *cobra.Command {
	var ports sandbox.Ports
	var restPort int
	var allowed []string
	var loader *pluginLoader
	cmd := &cobra.Command{
		Use:   "dev [connector.json ...]",
		Short: "Run a broker, a registry, Weaviate and a worker on this machine, until Ctrl-C",
		Long: `Run an embedded Kafka broker, a schema registry, a real Weaviate and a worker, on
localhost only. Their data is gone when it stops. The first run builds Weaviate
with Go, which takes a few minutes; later ones start in seconds.`,
		Example: "  vecsink dev\n  vecsink dev --rest-port 18083 examples/weaviate-upsert-sink.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			s, err := startStack(ctx, loader.load(plugins, nil), ports, restPort, map[string]string{"log.level": "INFO", folders.Key: strings.Join(allowed, ",")}, cmd.ErrOrStderr())
			if err != nil {
				return unlessInterrupted(ctx, err)
			}
			defer s.close()
			if err := s.addConnectors(args); err != nil {
				return err
			}
			go func() {
				if s.worker.Health.Check(ctx) == nil {
					_, _ = fmt.Fprintf(cmd.OutOrStdout(), "Ready. Ctrl-C stops everything and discards the data.\n"+
						"  Kafka     %s\n  Registry  %s\n  Weaviate  %s, gRPC %s\n  REST API  %s\n  Console   %[5]s/console/\n",
						s.Broker.Addr, s.Registry.URL, s.Weaviate.URL, s.Weaviate.GRPCAddr, s.server.URL())
				}
			}()
			return s.run(ctx)
		},
	}
	loader = newPluginLoader(cmd)
	cmd.Flags().IntVar(&ports.Broker, "kafka-port", 9092, "the broker's port")
	cmd.Flags().IntVar(&ports.Registry, "registry-port", 8081, "the schema registry's port")
	cmd.Flags().IntVar(&ports.WeaviateHTTP, "weaviate-port", 8080, "Weaviate's REST port")
	cmd.Flags().IntVar(&ports.WeaviateGRPC, "weaviate-grpc-port", 50051, "Weaviate's gRPC port")
	cmd.Flags().IntVar(&restPort, "rest-port", 8083, "the worker's REST port")
	cmd.Flags().StringSliceVar(&allowed, "folder", nil, "a folder with files that connectors may name, such as lists")
	return cmd
}

func unlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// A stack is the sandbox with a worker that is ready to run on it.
type stack struct {
	*sandbox.Sandbox
	*node
}

func startStack(ctx context.Context, plugins connector.Plugins, ports sandbox.Ports, restPort int, settings map[string]string, stderr io.Writer) (*stack, error) {
	// Held until the worker takes it, so that a clash shows before Weaviate is built.
	held, err := sandbox.Listen("the REST API", restPort)
	if err != nil {
		return nil, err
	}
	box, err := sandbox.Start(ctx, sandbox.Options{Ports: ports, Progress: stderr})
	_ = held.Close() // nothing was served on it
	if err != nil {
		return nil, err
	}
	settings["bootstrap.servers"], settings["rest.port"] = box.Broker.Addr, strconv.Itoa(restPort)
	n, err := newNode(settings, plugins, stderr)
	if err != nil {
		box.Close()
		return nil, fmt.Errorf("starting the worker: %w", err)
	}
	return &stack{box, n}, nil
}

func (s *stack) close() {
	s.server.Close()
	s.Close()
}
