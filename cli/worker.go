package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"vecsink/builtin"
	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/logging"
	"vecsink/internal/plugins/host"
	"vecsink/internal/sandbox"
	"vecsink/internal/worker"
	"vecsink/rest"
)

func workerCommand(plugins connector.Plugins) *cobra.Command {
	return &cobra.Command{
		Use:   "worker [worker.properties] [connector.json ...]",
		Short: "Run a worker",
		Long: `Run a worker, alone or as one of a cluster.

Its keys come from the properties file and from CONNECT_* variables, which win.
Each connector file is created, or has its config replaced, at the start.
SIGTERM finishes the writes in flight and commits them.`,
		Example: "  vecsink worker examples/worker.properties\n  CONNECT_BOOTSTRAP_SERVERS=kafka:9092 vecsink worker",
		RunE: func(cmd *cobra.Command, args []string) error {
			tuneCollector()
			values := map[string]string{}
			var err error
			if len(args) > 0 && !isJSONFile(args[0]) {
				var given map[string]string
				given, err = readProperties(args[0])
				maps.Copy(values, given)
				args = args[1:]
			}
			maps.Copy(values, worker.Environment(os.Environ()))
			// This logger is used until the keys are known to be valid. Errors about them are already masked.
			logsJSON := strings.EqualFold(strings.TrimSpace(values["log.format"]), "json")
			redact := func(text string) string { return text }
			if err == nil {
				err = runWorker(cmd, values, args, plugins, func(c *worker.Config) { logsJSON, redact = c.LogsJSON(), c.Redact })
			}
			if err != nil && logsJSON { // a collector would drop the line that matters most
				logging.NewJSON(cmd.ErrOrStderr(), "ERROR").Named("vecsink.worker", redact).Error("the worker has stopped", "error", err)
				return exitCode(1)
			}
			return err
		},
	}
}

// runWorker calls configured once the keys have been found valid.
func runWorker(cmd *cobra.Command, values map[string]string, paths []string, plugins connector.Plugins, configured func(*worker.Config)) error {
	closeBroker, err := sandbox.KeepState(values)
	if err != nil {
		return err
	}
	defer closeBroker()
	n, err := newNode(values, plugins, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer n.server.Close()
	configured(n.worker.Compiler.Config)
	if err := n.addConnectors(paths); err != nil {
		return err
	}
	return n.run(cmd.Context())
}

func isJSONFile(path string) bool { return strings.EqualFold(filepath.Ext(path), ".json") }

// A node is a worker with its REST server.
type node struct {
	worker     *worker.Worker
	server     *rest.Server
	connectors []map[string]string // to store at the start
}

// newNode checks the config and binds the REST ports, which the caller must close.
func newNode(values map[string]string, plugins connector.Plugins, log io.Writer) (*node, error) {
	plugins, skipped := host.Load(context.Background(), plugins, values)
	var restConfig rest.Config
	config, err := worker.ParseConfig(values, plugins, func(p *configparser.Parser) { restConfig = rest.ParseConfig(p) })
	if err != nil {
		return nil, err
	}
	config.Warnings = append(config.Warnings, skipped...)
	server, err := rest.Listen(restConfig)
	if err != nil {
		return nil, err
	}
	compiler := worker.Compiler{Config: config, Plugins: plugins, Sources: builtin.Sources()}
	return &node{worker: worker.New(server.WorkerID(), compiler, config.Loggers(log)), server: server}, nil
}

// addConnectors checks all the files before any is stored.
func (n *node) addConnectors(paths []string) error {
	for _, path := range paths {
		config, err := readConnector(path)
		if err != nil {
			return err
		}
		if err := n.worker.Compiler.Validate(config).Err(); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		n.connectors = append(n.connectors, config)
	}
	return nil
}

func (n *node) run(ctx context.Context) error {
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return n.worker.Run(ctx) })
	parts.Go(func() error { return n.server.Serve(ctx, n.worker) })
	parts.Go(func() error {
		for _, config := range n.connectors {
			err := n.worker.Health.AwaitState(ctx)
			if err == nil {
				_, _, err = n.worker.Admin.Put(ctx, config["name"], config, nil)
			}
			if err != nil && ctx.Err() == nil {
				return fmt.Errorf("storing the connector %s: %w", config["name"], err)
			}
		}
		return nil
	})
	return parts.Wait()
}
