package cli

import (
	"io"

	"github.com/spf13/cobra"

	"vecsink/builtin"
	"vecsink/cli/internal/reference"
	"vecsink/connector"
)

func docsCommand(plugins connector.Plugins) *cobra.Command {
	return &cobra.Command{
		Use:     "docs",
		Short:   "Print the reference of every config key, as Markdown",
		Example: "  vecsink docs | grep batch",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), reference.Markdown(plugins, builtin.Sources()))
			return err
		},
	}
}
