package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"vecsink/internal/worker/overview"
	"vecsink/internal/worker/state"
)

// statusReport is the answer of GET /overview.
type statusReport struct {
	Connectors []overview.Connector `json:"connectors"`
}

func statusCommand() *cobra.Command {
	var maxLag uint64
	cmd := &cobra.Command{
		Use:   "status [CONNECTOR]",
		Short: "Show each connector's state, lag, rate and last error, and what would speed it up",
		Long: `Show how each connector is doing, in the whole cluster: its lag, its rate over the last
20 seconds, the time it needs to catch up, its slowest stage and its last error, and
whether more tasks or partitions would help. With a name, also show that connector's
stages, tasks and topics.

The exit code is 0 if all is well, 1 if a connector is failed, retrying, stuck,
unassigned, unverified, of unknown lag or past --max-lag, and 2 if the status could not be had.`,
		Example: "  vecsink status\n  vecsink status articles\n  vecsink status --max-lag 10000 --json",
		Args:    cobra.MaximumNArgs(1),
	}
	client := newWorkerClient(cmd)
	cmd.ValidArgsFunction = client.completeConnector
	cmd.Flags().Uint64Var(&maxLag, "max-lag", 0, "exit with 1 if a connector's lag is greater; unset, any lag is fine")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		report, err := fetchStatus(cmd.Context(), client, args)
		if err != nil {
			return err
		}
		if client.json {
			err = printJSON(cmd.OutOrStdout(), report)
		} else {
			err = printStatus(cmd.OutOrStdout(), report.Connectors, len(args) > 0)
		}
		if err == nil && slices.ContainsFunc(report.Connectors, func(c overview.Connector) bool {
			return !c.Condition.Healthy() || cmd.Flags().Changed("max-lag") && c.Lag != nil && uint64(*c.Lag) > maxLag
		}) {
			return exitCode(1)
		}
		return err
	}
	return checking(cmd)
}

func fetchStatus(ctx context.Context, client *workerClient, names []string) (report statusReport, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if len(names) == 0 {
		err = client.call(ctx, http.MethodGet, "/overview", nil, &report)
	} else {
		report.Connectors = make([]overview.Connector, 1)
		err = client.call(ctx, http.MethodGet, connectorPath(names[0], "/overview"), nil, &report.Connectors[0])
	}
	if err == nil && (report.Connectors == nil || len(names) > 0 && report.Connectors[0].Condition == "") {
		err = errors.New("the answer is not a vecsink worker's; check --url")
	}
	return report, err
}

func printStatus(out io.Writer, connectors []overview.Connector, inDetail bool) error {
	if len(connectors) == 0 {
		_, err := fmt.Fprintln(out, "There are no connectors.")
		return err
	}
	rows := [][]string{{"CONNECTOR", "STATE", "TASKS", "LAG", "RATE", "CATCH-UP", "DELAY P99", "SLOWEST"}}
	for _, c := range connectors {
		rows = append(rows, statusRow(c))
	}
	if err := printTable(out, rows); err != nil {
		return err
	}
	for _, c := range connectors {
		printAdvice(out, c, inDetail)
	}
	if !inDetail {
		return nil
	}
	for _, table := range statusDetails(connectors[0]) {
		if len(table) > 1 {
			fmt.Fprintln(out)
			if err := printTable(out, table); err != nil {
				return err
			}
		}
	}
	return nil
}

const notKnown = "-"

func statusRow(c overview.Connector) []string {
	running := 0
	for _, task := range c.Tasks {
		if task.State == state.Running {
			running++
		}
	}
	lag, catchUp, delay, slowest := notKnown, notKnown, notKnown, notKnown
	if c.Lag != nil {
		lag = strconv.FormatInt(*c.Lag, 10)
	}
	switch {
	case c.CatchUpSeconds != nil && *c.CatchUpSeconds == 0:
		catchUp = "caught up"
	case c.CatchUpSeconds != nil:
		catchUp = roughTime(*c.CatchUpSeconds)
	case c.Condition == overview.Behind && c.Rate > 0:
		catchUp = "falling behind"
	}
	if c.Delay != nil {
		delay = roughTime(c.Delay.P99)
	}
	if c.Slowest != "" {
		slowest = c.Slowest
	}
	return []string{c.Name, string(c.Condition), fmt.Sprintf("%d/%d", running, len(c.Tasks)), lag, perSecond(c.Rate), catchUp, delay, slowest}
}

func printAdvice(out io.Writer, c overview.Connector, inDetail bool) {
	var lines []string
	if inDetail || c.Condition != overview.OK || c.IdleTasks+len(c.Unheard) > 0 {
		lines = c.Advice
	}
	if e := c.LastError; e != nil {
		message := strings.Split(e.Message, "\n")
		if !inDetail {
			message = []string{shorten(message[0], 300)}
		}
		message[0] = fmt.Sprintf("Last error, %s ago: %s", roughTime(max(1, time.Since(e.At).Seconds())), message[0])
		lines = append(message, lines...)
	}
	if len(lines) > 0 {
		fmt.Fprintf(out, "\n%s:\n", oneLine(c.Name))
	}
	for _, line := range lines {
		fmt.Fprintln(out, " ", oneLine(line))
	}
}

func statusDetails(c overview.Connector) [][][]string {
	stages := [][]string{{"STAGE", "RATE", "TIME A RECORD", "LOAD", "DROPPED", "ERRORS"}}
	for _, s := range c.Stages {
		each := notKnown
		if s.SecondsPerRecord != nil {
			each = roughTime(*s.SecondsPerRecord)
		}
		stages = append(stages, []string{s.Name, perSecond(s.Rate), each, fmt.Sprintf("%.0f%%", 100*s.Load), fmt.Sprintf("%.0f", s.Dropped), fmt.Sprintf("%.0f", s.Errors)})
	}
	tasks := [][]string{{"TASK", "STATE", "WORKER"}}
	for _, task := range c.Tasks {
		tasks = append(tasks, []string{strconv.Itoa(task.ID), task.State, task.WorkerID})
	}
	topics := [][]string{{"TOPIC", "PARTITIONS", "LAG"}}
	for _, topic := range c.Topics {
		topics = append(topics, []string{topic.Name, strconv.Itoa(topic.Partitions), strconv.FormatInt(topic.Lag, 10)})
	}
	return [][][]string{stages, tasks, topics}
}

func perSecond(rate float64) string {
	if rate > 0 && rate < 10 {
		return fmt.Sprintf("%.2g/s", rate)
	}
	return fmt.Sprintf("%.0f/s", rate)
}

// roughTime writes seconds in the one unit that suits them.
func roughTime(seconds float64) string {
	units := []struct {
		name       string
		from, size float64
	}{{"d", 48 * 3600, 24 * 3600}, {"h", 2 * 3600, 3600}, {"min", 120, 60}, {"s", 1, 1}, {"ms", 1e-3, 1e-3}, {"µs", 0, 1e-6}}
	for _, unit := range units {
		if value := seconds / unit.size; seconds >= unit.from && value >= 10 {
			return fmt.Sprintf("%.0f %s", value, unit.name)
		} else if seconds >= unit.from {
			return fmt.Sprintf("%.2g %s", value, unit.name)
		}
	}
	return notKnown
}
