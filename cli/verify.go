package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"vecsink/internal/jobs"
	"vecsink/internal/jobs/verify"
)

func verifyCommand() *cobra.Command {
	var options verify.Options
	cmd := &cobra.Command{
		Use:   "verify CONNECTOR",
		Short: "Compare a connector's store with its topics, and repair what differs",
		Long: `List the objects that are missing from the store, stale, left over from a deleted
record, or stored but missed by searches. The connector may be running.
Objects that no record accounts for are listed as unattributed, and are
neither drift nor deleted without --include-unattributed.

--repair pauses the connector's tasks while it writes, and never overwrites a newer version.

The exit code is 0 if no drift is left, 1 if some is, and 2 if the check could not be made.`,
		Example: "  vecsink verify books\n  vecsink verify books --repair",
	}
	f := newFollower(cmd)
	cmd.Flags().BoolVar(&options.Repair, "repair", false, "write missing and stale objects, delete those left over, and index again those that searches miss")
	cmd.Flags().BoolVar(&options.SearchAll, "search-all", false, "check that searches find every object, and not just a sample (Weaviate)")
	cmd.Flags().BoolVar(&options.Unattributed, "include-unattributed", false,
		"count objects that no record accounts for as left over; with --repair this deletes other writers' objects, and those whose records have expired")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result, err := f.follow(cmd, connectorPath(args[0], "/verify"), options)
		if err != nil {
			return err
		}
		verdict, drift := tally(result, jobs.Missing, jobs.Stale, jobs.Leftover, jobs.Unfindable)
		if out := cmd.OutOrStdout(); !f.client.json {
			if drift == 0 {
				verdict = "no drift"
			} else if options.Repair {
				verdict += fmt.Sprintf("; %d repaired", result.Repaired)
			}
			fmt.Fprintf(out, "Compared %s with %s: %s.\n", counted(result.Records, "record"), counted(result.Objects, "object"), verdict)
			notes := result.Notes
			note := func(n int64, text string) {
				if n > 0 {
					notes = append(notes, fmt.Sprintf(text, counted(n, "object")))
				}
			}
			note(result.InFlight, "not judged, as records are on their way: %s")
			note(result.Counts[jobs.DeadLetter], "a dead letter holds the newest version of %s; see vecsink dlq")
			note(result.Counts[jobs.Unattributed], "no record accounts for %s, which may be another writer's")
			f.printNotes(out, notes)
		}
		if drift > result.Repaired {
			return exitCode(1)
		}
		return nil
	}
	return checking(cmd)
}
