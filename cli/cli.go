// Package cli is the vecsink command line, with one file for each command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"vecsink/connector"
	"vecsink/internal/version"
)

// Main runs the command that the process was started with, and returns its exit code.
// SIGINT or SIGTERM stops it gracefully, and a second one at once.
func Main(plugins connector.Plugins) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root := &cobra.Command{
		Use:           "vecsink",
		Short:         "Stream Kafka topics into vector stores, with Kafka Connect's configs and REST API",
		Version:       version.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		workerCommand(plugins),
		demoCommand(plugins),
		devCommand(plugins),
		produceCommand(),
		searchCommand(),
		statusCommand(),
		validateCommand(plugins),
		diffCommand(),
		applyCommand(),
		tryCommand(plugins),
		verifyCommand(),
		dlqCommand(),
		docsCommand(plugins),
		pluginCommand(plugins),
		versionCommand(),
	)
	if err := root.ExecuteContext(ctx); err != nil {
		if code, said := errors.AsType[exitCode](err); said {
			return int(code)
		}
		fmt.Fprintln(os.Stderr, "vecsink:", err)
		return 1
	}
	return 0
}
