package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"vecsink/internal/jobs"
	"vecsink/internal/jobs/dlq"
	"vecsink/internal/jobs/replay"
)

func dlqCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "dlq",
		Short:   "List a connector's dead letters, and replay them",
		Example: "  vecsink dlq list books\n  vecsink dlq replay books",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(dlqListCommand(), dlqReplayCommand())
	return checking(cmd)
}

func dlqListCommand() *cobra.Command {
	var limit, examples int
	cmd := &cobra.Command{
		Use:   "list CONNECTOR",
		Short: "Show a connector's dead letters, grouped by cause",
		Long: `Show what a connector's dead letter topic holds, grouped by cause. Letters stay in the
topic when they are replayed.

The exit code is 0 if they were listed, and 2 if not.`,
		Example: "  vecsink dlq list books\n  vecsink dlq list books --examples 10 --json",
		Args:    oneArgument("connector"),
	}
	client := newWorkerClient(cmd)
	cmd.ValidArgsFunction = client.completeConnector
	cmd.Flags().IntVar(&limit, "limit", 10_000, "how many of each partition's newest dead letters to read")
	cmd.Flags().IntVar(&examples, "examples", 3, "how many dead letters to show for each cause")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var letters dlq.Listing
		path := connectorPath(args[0], fmt.Sprintf("/dead-letters?limit=%d&examples=%d", limit, examples))
		if err := client.call(cmd.Context(), http.MethodGet, path, nil, &letters); err != nil {
			return err
		}
		if client.json {
			return printJSON(cmd.OutOrStdout(), letters)
		}
		printDeadLetters(cmd.OutOrStdout(), letters)
		return nil
	}
	return checking(cmd)
}

func printDeadLetters(out io.Writer, letters dlq.Listing) {
	line := func(format string, args ...any) { fmt.Fprintln(out, oneLine(fmt.Sprintf(format, args...))) }
	line("%s in %s, with %s.", counted(letters.Count, "dead letter"), letters.Topic, counted(len(letters.Causes), "cause"))
	for _, c := range letters.Causes {
		fmt.Fprintln(out)
		line("%d × %s", c.Count, c.Cause)
		line("  stage %s; records from %s to %s", cmp.Or(c.Stage, "unknown"), c.First.Format(time.RFC3339), c.Last.Format(time.RFC3339))
		for _, e := range c.Examples {
			line("  %s, key %q: %s", cmp.Or(e.Origin, fmt.Sprintf("letter %d@%d", e.Partition, e.Offset)), shorten(e.Key, 40), shorten(e.Value, 100))
		}
		if n := len(c.Examples); n > 0 && c.Examples[n-1].Error != c.Cause {
			line("  the last in full: %s", c.Examples[n-1].Error)
		}
	}
	if letters.Others > 0 {
		letters.Notes = append(letters.Notes, fmt.Sprintf("the topic also holds %s of other connectors", counted(letters.Others, "dead letter")))
	}
	if letters.Truncated {
		letters.Notes = append(letters.Notes, "older dead letters were not read; raise --limit")
	}
	if len(letters.Notes) > 0 {
		fmt.Fprintln(out)
	}
	printNotes(out, letters.Notes)
}

func dlqReplayCommand() *cobra.Command {
	var options replay.Options
	cmd := &cobra.Command{
		Use:   "replay CONNECTOR",
		Short: "Send dead letters through the connector again",
		Long: `Once the config or the collection is fixed, write the dead letters that are still their
objects' newest version. This reads the connector's topics whole, and pauses its tasks
while it writes. It never overwrites a newer version, and running it twice does no harm.

The exit code is 0 if every dead letter is dealt with, 1 if some are still bad or cannot be
placed, and 2 if the replay could not be made.`,
		Example: "  vecsink dlq replay books --dry-run\n  vecsink dlq replay books",
	}
	f := newFollower(cmd)
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "say what would become of each dead letter, and write nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result, err := f.follow(cmd, connectorPath(args[0], "/dead-letters/replay"), options)
		if err != nil {
			return err
		}
		if out := cmd.OutOrStdout(); !f.client.json {
			text, _ := tally(result, jobs.Replayed, jobs.Present, jobs.Superseded, jobs.Skipped, jobs.Bad, jobs.Unplaced)
			fmt.Fprintf(out, "Dead letters: %s.\n", cmp.Or(text, "none"))
			if options.DryRun {
				result.Notes = append(result.Notes, "this was a dry run, and nothing was written")
			}
			f.printNotes(out, result.Notes)
		}
		if _, left := tally(result, jobs.Bad, jobs.Unplaced); left > 0 {
			return exitCode(1)
		}
		return nil
	}
	return checking(cmd)
}
