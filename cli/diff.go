package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"vecsink/internal/gitops"
	"vecsink/internal/worker"
)

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff -f PATH",
		Short: "Show what apply would change",
		Long: `Compare connector files with a worker's connectors, and change nothing. A changed
secret is noticed, and no secret is printed.

The exit code is 0 if there is no difference, 1 if there is one, and 2 if a file is
invalid or the comparison could not be made.`,
		Example: "  vecsink diff -f connectors/\n  vecsink diff -f connectors/ --prune --json",
	}
	p := newPlanner(cmd, "count connectors that no file declares as differences")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		report, err := p.plan(cmd, args)
		if err != nil {
			return err
		}
		differs := slices.ContainsFunc(report.Connectors, (*gitops.Step).Differs)
		if out := cmd.OutOrStdout(); p.client.json {
			err = printJSON(out, report)
		} else {
			for _, step := range report.Connectors {
				if step.Action != gitops.Unchanged {
					printStep(out, step, true)
				}
			}
			if !differs {
				fmt.Fprintln(out, "No differences.")
			}
		}
		if err == nil && differs {
			return exitCode(1)
		}
		return err
	}
	return checking(cmd)
}

// A planner is what diff and apply share.
type planner struct {
	files  *connectorFiles
	client *workerClient
	prune  bool
}

func newPlanner(cmd *cobra.Command, pruneHelp string) *planner {
	p := &planner{files: newConnectorFiles(cmd), client: newWorkerClient(cmd)}
	cmd.Flags().BoolVar(&p.prune, "prune", false, pruneHelp)
	return p
}

type planReport struct {
	Connectors []*gitops.Step     `json:"connectors"`
	Problems   gitops.Problems    `json:"problems"`
	NotReady   []gitops.Straggler `json:"not_ready,omitempty"`
}

// plan returns the changes to make. If a file is invalid, it prints the errors and fails.
func (p *planner) plan(cmd *cobra.Command, args []string) (*planReport, error) {
	connectors, problems, err := p.files.load(cmd, args)
	if err != nil {
		return nil, err
	}
	steps, more, err := gitops.Plan(cmd.Context(), p.client.call, connectors, p.prune)
	problems = append(problems, more...)
	if !p.client.json {
		printProblems(cmd.ErrOrStderr(), problems)
	}
	if err != nil {
		return nil, err
	}
	if problems.Faults() == 0 {
		return &planReport{Connectors: steps, Problems: problems}, nil
	}
	if p.client.json {
		if err := printJSON(cmd.OutOrStdout(), planReport{Connectors: []*gitops.Step{}, Problems: problems}); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the files have %s; nothing was changed", counted(problems.Faults(), "fault"))
}

// printStep says what a step will do or, once it is applied, what it did.
func printStep(out io.Writer, step *gitops.Step, withNewKeys bool) {
	line := func(format string, args ...any) { fmt.Fprintln(out, oneLine(fmt.Sprintf(format, args...))) }
	switch {
	case step.Foreign:
		line("kept %s: vecsink does not run its class, and never prunes it", step.Name)
	case step.Action == gitops.Keep:
		line("kept %s: no file declares it; --prune deletes it", step.Name)
	case step.Applied:
		line("%sd %s", step.Action, step.Name)
	default:
		line("%s %s", step.Action, step.Name)
	}
	if step.WasState != "" {
		line("  state: %s -> %s", step.WasState, step.State)
	}
	for _, c := range step.Changes {
		switch {
		case step.Action == gitops.Create && !withNewKeys:
		case c.Change == worker.Added:
			line("  + %s: %s", c.Key, *c.To)
		case c.Change == worker.Removed:
			line("  - %s: %s", c.Key, *c.From)
		case c.Change == worker.Unknown:
			line("  ? %s: the secret was not compared, as too many have differed lately", c.Key)
		case *c.From == *c.To:
			line("  ~ %s: the secret differs", c.Key)
		default:
			line("  ~ %s: %s -> %s", c.Key, *c.From, *c.To)
		}
	}
}
