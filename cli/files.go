package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"vecsink/internal/config/propfile"
	"vecsink/internal/gitops"
)

func readProperties(path string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	values, err := propfile.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return values, nil
}

// readConnector reads a file that declares one connector.
func readConnector(path string) (map[string]string, error) {
	connectors, err := gitops.ReadFile(path)
	if err == nil && len(connectors) != 1 {
		err = fmt.Errorf("it declares %d connectors, and one is needed", len(connectors))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return connectors[0].Config, nil
}

const filesHelp = `

A file holds a config as JSON or YAML, flat or as {name, config}, or Strimzi's
KafkaConnector resources. A folder stands for the .json, .yaml and .yml files below it.`

var configExtensions = []string{"json", "yaml", "yml", "properties"}

// connectorFiles are the paths given with -f or as arguments. A shell expands `-f *.json` into both kinds.
type connectorFiles struct{ paths []string }

func newConnectorFiles(cmd *cobra.Command) *connectorFiles {
	f := &connectorFiles{}
	cmd.Long += filesHelp
	cmd.Flags().StringArrayVarP(&f.paths, "file", "f", nil, "the `path` of a file or folder; may be repeated")
	_ = cmd.MarkFlagFilename("file", configExtensions...) // the flag exists
	cmd.ValidArgsFunction = cobra.FixedCompletions(configExtensions, cobra.ShellCompDirectiveFilterFileExt)
	return f
}

func (f *connectorFiles) load(cmd *cobra.Command, args []string) ([]gitops.Connector, gitops.Problems, error) {
	if len(f.paths)+len(args) == 0 {
		return nil, nil, fmt.Errorf("name a file or folder, as in: %s -f connectors/", cmd.CommandPath())
	}
	return gitops.Load(append(f.paths, args...))
}

func printProblems(out io.Writer, problems gitops.Problems) {
	for _, p := range problems {
		fmt.Fprintln(out, oneLine(p.String()))
	}
}
