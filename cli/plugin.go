package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"vecsink/connector"
	"vecsink/internal/plugins/archive"
	"vecsink/internal/plugins/host"
	"vecsink/internal/plugins/scaffold"
)

func pluginCommand(plugins connector.Plugins) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plugin",
		Short: "Write, package and install sinks of your own",
		Example: `  vecsink plugin new my-store
  vecsink plugin package my-store --version 1.0.0
  vecsink plugin install my-store-1.0.0.zip --path plugins`,
	}
	asJSON := cmd.PersistentFlags().Bool("json", false, "print JSON, for programs")
	// report prints a step's result for programs, or the message for people.
	report := func(cmd *cobra.Command, result any, format string, args ...any) error {
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), result)
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), format+"\n", args...)
		return err
	}
	cmd.AddCommand(pluginNewCommand(report), pluginUpgradeCommand(report), pluginPackageCommand(report), pluginInstallCommand(report), pluginListCommand(plugins, asJSON))
	return cmd
}

type pluginReport func(cmd *cobra.Command, result any, format string, args ...any) error

// A pluginRow is a plugin as the commands show it.
type pluginRow struct {
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	Class   string `json:"class,omitempty"`
	Path    string `json:"path"`
	Skipped string `json:"skipped,omitempty"`
}

func newPluginRow(m *archive.Manifest, path string) pluginRow {
	if m == nil {
		return pluginRow{Path: path}
	}
	return pluginRow{Name: m.Name, Version: m.Version, Class: m.Class, Path: path}
}

func pluginNewCommand(report pluginReport) *cobra.Command {
	return &cobra.Command{
		Use:     "new FOLDER",
		Short:   "Write a Go module with a small, working sink to start from",
		Example: "  vecsink plugin new my-store && cd my-store && go test",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			module, err := scaffold.Write(args[0])
			if err != nil {
				return err
			}
			return report(cmd, pluginRow{Name: module.Name, Class: module.Class, Path: args[0]},
				"Wrote the sink %s into %s. Its README says what comes next.", module.Class, args[0])
		},
	}
}

func pluginUpgradeCommand(report pluginReport) *cobra.Command {
	return &cobra.Command{
		Use:     "upgrade [FOLDER]",
		Short:   "Replace a plugin's copy of the SDK, in third_party/vecsink, with this version's",
		Example: "  vecsink plugin upgrade my-store && vecsink plugin package my-store --version 1.0.1",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder := append(args, ".")[0]
			if err := scaffold.Upgrade(cmd.Context(), folder); err != nil {
				return err
			}
			return report(cmd, pluginRow{Path: folder}, "Upgraded the SDK in %s. Package the plugin again, with a higher version.", folder)
		},
	}
}

func pluginPackageCommand(report pluginReport) *cobra.Command {
	var p archive.Package
	var output string
	cmd := &cobra.Command{
		Use:     "package [FOLDER]",
		Short:   "Build a plugin for each platform, and zip it with its manifest",
		Example: "  vecsink plugin package my-store --version 1.0.0 --platform linux/amd64,linux/arm64",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			p.Source, err = filepath.Abs(append(args, ".")[0])
			if err != nil {
				return err
			}
			p.Name, p.Progress = cmp.Or(p.Name, filepath.Base(p.Source)), cmd.ErrOrStderr()
			output = cmp.Or(output, p.Name+"-"+p.Version+".zip")
			m, err := p.Write(cmd.Context(), output)
			if err != nil {
				return err
			}
			return report(cmd, newPluginRow(m, output), "Wrote %s, with the class %s.", output, m.Class)
		},
	}
	cmd.Flags().StringVar(&p.Name, "name", "", "the plugin's name (default: the folder's)")
	cmd.Flags().StringVar(&p.Version, "version", "0.1.0", "the plugin's version")
	cmd.Flags().StringSliceVar(&p.Platforms, "platform", archive.Platforms, "the platforms to build for")
	cmd.Flags().StringVarP(&output, "output", "o", "", "the archive to write (default: NAME-VERSION.zip)")
	_ = cmd.RegisterFlagCompletionFunc("platform", cobra.FixedCompletions(archive.Platforms, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// pluginPathFlag gives a command --path, and returns what reads it.
func pluginPathFlag(cmd *cobra.Command) func() ([]string, error) {
	path := cmd.Flags().String("path", os.Getenv("CONNECT_PLUGIN_PATH"), "the worker's plugin.path; CONNECT_PLUGIN_PATH sets the default")
	_ = cmd.MarkFlagDirname("path")
	return func() ([]string, error) {
		if folders := connector.SplitList(*path); folders != nil {
			return folders, nil
		}
		return nil, errors.New("name the worker's plugin.path with --path")
	}
}

// A pluginLoader adds the plugins of --plugin-path, or else of a worker's keys, to a command that runs without that worker.
type pluginLoader struct {
	cmd  *cobra.Command
	path string
}

func newPluginLoader(cmd *cobra.Command) *pluginLoader {
	l := &pluginLoader{cmd: cmd}
	cmd.Flags().StringVar(&l.path, "plugin-path", os.Getenv("CONNECT_PLUGIN_PATH"), "`folders` with plugins, as in plugin.path; CONNECT_PLUGIN_PATH sets the default")
	_ = cmd.MarkFlagDirname("plugin-path") // the flag exists
	return l
}

func (l *pluginLoader) load(plugins connector.Plugins, workerKeys map[string]string) connector.Plugins {
	plugins, skipped := host.Load(l.cmd.Context(), plugins, map[string]string{host.PathKey.Name: cmp.Or(l.path, workerKeys[host.PathKey.Name])})
	for _, message := range skipped {
		fmt.Fprintln(l.cmd.ErrOrStderr(), oneLine(message))
	}
	return plugins
}

func pluginInstallCommand(report pluginReport) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "install ARCHIVE",
		Short:   "Check an archive, and unpack it into the first folder of plugin.path",
		Example: "  vecsink plugin install my-store-1.0.0.zip --path /var/lib/vecsink/plugins",
		Args:    cobra.ExactArgs(1),
	}
	folders := pluginPathFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path, err := folders()
		if err != nil {
			return err
		}
		m, folder, err := archive.Install(args[0], path[0])
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		return report(cmd, newPluginRow(m, folder), "Installed %s %s into %s. Workers load it when they start; use connector.class=%s.",
			m.Name, m.Version, folder, oneLine(m.Class))
	}
	return cmd
}

func pluginListCommand(plugins connector.Plugins, asJSON *bool) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "Show what a worker would find in plugin.path",
		Example: "  vecsink plugin list --path /var/lib/vecsink/plugins",
		Args:    cobra.NoArgs,
	}
	folders := pluginPathFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		path, err := folders()
		if err != nil {
			return err
		}
		rows, table := []pluginRow{}, [][]string{{"NAME", "VERSION", "CLASS", "PATH", "STATE"}}
		for _, found := range host.Find(cmd.Context(), path, plugins.Sinks) {
			row, state := newPluginRow(found.Manifest, found.Path), "ready"
			if found.Skipped != nil {
				row.Skipped, state = found.Skipped.Error(), "skipped: "+found.Skipped.Error()
			}
			rows, table = append(rows, row), append(table, []string{row.Name, row.Version, row.Class, row.Path, state})
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), rows)
		}
		return printTable(cmd.OutOrStdout(), table)
	}
	return cmd
}
