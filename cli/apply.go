package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"vecsink/internal/gitops"
)

func applyCommand() *cobra.Command {
	var wait bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "apply -f PATH",
		Short: "Make a worker's connectors equal to files",
		Long: `Create and update connectors from files. The worker checks all of them before any is
applied, and an unchanged connector is not restarted.

The exit code is 0 if all is applied, 1 if --wait finds a connector failed or not ready
in time, and 2 if a file is invalid or a change could not be made.`,
		Example: "  vecsink apply -f connectors/\n  vecsink apply -f connectors/ --prune --wait --timeout 5m",
	}
	p := newPlanner(cmd, "delete the connectors that no file declares; their offsets and objects stay")
	cmd.Flags().BoolVar(&wait, "wait", false, "wait until every task is RUNNING and not retrying, or paused or stopped if it is meant to be")
	cmd.Flags().DurationVar(&timeout, "timeout", 2*time.Minute, "how long --wait waits")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		report, err := p.plan(cmd, args)
		if err != nil {
			return err
		}
		ctx, out := cmd.Context(), cmd.OutOrStdout()
		for _, step := range report.Connectors {
			err = step.Apply(ctx, p.client.call)
			if err != nil {
				err = fmt.Errorf("%w\nThe connectors after it were left as they were; apply again to go on", err)
				break
			}
			if !p.client.json {
				printStep(out, step, false)
			}
		}
		if err == nil && wait {
			progress := startProgress(cmd.ErrOrStderr())
			report.NotReady, err = gitops.Wait(ctx, p.client.call, report.Connectors, timeout, func(left int) {
				if time.Now().After(progress.due) {
					progress.show("Waiting for " + counted(left, "connector"))
				}
			})
			progress.stop()
		}
		if p.client.json {
			err = errors.Join(err, printJSON(out, report))
		} else if err == nil && wait {
			for _, s := range report.NotReady {
				fmt.Fprintln(out, oneLine(s.Name+" is not ready: "+s.Reason))
			}
			if len(report.NotReady) == 0 {
				fmt.Fprintln(out, "All are ready.")
			}
		}
		if err == nil && len(report.NotReady) > 0 {
			return exitCode(1)
		}
		return err
	}
	return checking(cmd)
}
