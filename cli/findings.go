package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"vecsink/internal/jobs"
)

// A follower prints the findings of verify and dlq replay as they come, so it holds none.
type follower struct {
	client *workerClient
	all    bool
	shown  map[string]int // by kind
}

const findingsShown = 20

func newFollower(cmd *cobra.Command) *follower {
	f := &follower{client: newWorkerClient(cmd), shown: map[string]int{}}
	cmd.Args, cmd.ValidArgsFunction = oneArgument("connector"), f.client.completeConnector
	cmd.Flags().BoolVar(&f.all, "all", false, fmt.Sprintf("list every finding, and not %d of each kind; --json always does", findingsShown))
	return f
}

// follow returns the result. With --json it has printed that too.
func (f *follower) follow(cmd *cobra.Command, path string, options any) (*jobs.Result, error) {
	stream, err := f.client.stream(cmd.Context(), http.MethodPost, path, options)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	out, progress := cmd.OutOrStdout(), startProgress(cmd.ErrOrStderr())
	defer progress.stop()
	if f.client.json {
		fmt.Fprint(out, `{"findings": [`)
	}
	var event jobs.Event
	for decoder, separator := json.NewDecoder(stream), "\n  "; event.Result == nil && event.Error == ""; {
		event = jobs.Event{}
		switch err := decoder.Decode(&event); {
		case err != nil:
			event.Error = fmt.Sprintf("the worker's answer ended early: %v", err)
		case event.Progress != nil && time.Now().After(progress.due):
			progress.show(describeProgress(*event.Progress))
		case event.Finding != nil && f.client.json:
			text, _ := json.Marshal(event.Finding) // it came as JSON
			fmt.Fprintf(out, "%s%s", separator, text)
			separator = ",\n  "
		case event.Finding != nil:
			f.shown[event.Finding.Kind]++
			if f.all || f.shown[event.Finding.Kind] <= findingsShown {
				progress.stop()
				printFinding(out, event.Finding)
			}
		}
	}
	if f.client.json {
		text, _ := json.Marshal(event)
		fmt.Fprintf(out, "\n], %s\n", text[1:])
	}
	if event.Error != "" {
		return nil, errors.New(event.Error)
	}
	return event.Result, nil
}

func describeProgress(p jobs.Progress) string {
	if p.Total > 0 {
		return fmt.Sprintf("%s: %d of %d, %d%%", p.Step, p.Done, p.Total, 100*p.Done/p.Total)
	}
	return fmt.Sprintf("%s: %d", p.Step, p.Done)
}

func printFinding(out io.Writer, f *jobs.Finding) {
	var parts []string
	for _, part := range [][2]string{{"", objectPath(f.Collection, f.Tenant, f.ID)}, {"key ", shorten(f.Key, 60)}, {"record ", f.Origin}, {"letter ", f.DeadLetter}} {
		if part[1] != "" {
			parts = append(parts, part[0]+part[1])
		}
	}
	line := fmt.Sprintf("%-12s  %s", kindInWords(f.Kind), strings.Join(parts, ", "))
	if f.Detail != "" {
		line += ": " + f.Detail
	}
	if f.Repaired {
		line += " (repaired)"
	}
	fmt.Fprintln(out, oneLine(line))
}

func kindInWords(kind string) string { return strings.ReplaceAll(kind, "_", " ") }

// tally returns the counts of those kinds that were found, as text, and their sum.
func tally(result *jobs.Result, kinds ...string) (text string, sum int64) {
	var parts []string
	for _, kind := range kinds {
		if n := result.Counts[kind]; n > 0 {
			parts, sum = append(parts, fmt.Sprintf("%d %s", n, kindInWords(kind))), sum+n
		}
	}
	return strings.Join(parts, ", "), sum
}

func (f *follower) printNotes(out io.Writer, notes []string) {
	for _, n := range f.shown {
		if n > findingsShown && !f.all {
			notes = append(notes, fmt.Sprintf("at most %d findings of each kind are listed; --all lists the rest", findingsShown))
			break
		}
	}
	printNotes(out, notes)
}
