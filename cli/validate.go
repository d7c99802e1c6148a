package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"vecsink/builtin"
	"vecsink/connector"
	"vecsink/internal/gitops"
)

func validateCommand(plugins connector.Plugins) *cobra.Command {
	var workerFile string
	var asJSON, strict bool
	cmd := &cobra.Command{
		Use:   "validate -f PATH",
		Short: "Check connector files, with no worker",
		Long: `Check connector files as a worker would, with no worker, broker, store or secret.
A value that holds a config provider's reference is taken on trust.

The exit code is 0 if the files are valid, 1 if not, and 2 if they could not be checked.`,
		Example: "  vecsink validate -f connectors/\n  vecsink validate --strict --worker-config worker.properties -f connectors/",
	}
	files, loader := newConnectorFiles(cmd), newPluginLoader(cmd)
	cmd.Flags().StringVar(&workerFile, "worker-config", "", "the worker's properties `file`, for its default converters, plugins and policies")
	cmd.Flags().BoolVar(&strict, "strict", false, "count warnings, such as a misspelt key, as faults")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, for programs")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		connectors, problems, err := files.load(cmd, args)
		var workerKeys map[string]string
		if err == nil && workerFile != "" {
			workerKeys, err = readProperties(workerFile)
		}
		if err != nil {
			return err
		}
		more, err := gitops.Validate(connectors, workerKeys, loader.load(plugins, workerKeys), builtin.Sources())
		if err != nil {
			return err
		}
		problems = append(problems, more...)
		faults, out := problems.Faults(), cmd.OutOrStdout()
		valid := faults == 0 && (!strict || len(problems) == 0)
		if asJSON {
			err = printJSON(out, map[string]any{"valid": valid, "connectors": len(connectors), "problems": problems})
		} else {
			printProblems(out, problems)
			fmt.Fprintf(out, "Checked %s: %s, %s.\n", counted(len(connectors), "connector"), counted(faults, "fault"), counted(len(problems)-faults, "warning"))
		}
		if err == nil && !valid {
			return exitCode(1)
		}
		return err
	}
	return checking(cmd)
}
