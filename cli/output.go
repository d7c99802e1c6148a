package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"
)

// An exitCode ends a command with that code, and prints no further message.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printTable aligns rows, of which the first is the header.
func printTable(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = oneLine(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// oneLine keeps records' text from moving the cursor or restyling the terminal.
func oneLine(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) || unicode.Is(unicode.Bidi_Control, c) {
			return ' '
		}
		return c
	}, text)
}

// shorten cuts text to at most maxRunes characters.
func shorten(text string, maxRunes int) string {
	if runes := []rune(text); len(runes) > maxRunes {
		return string(runes[:maxRunes-1]) + "…"
	}
	return text
}

// checking makes a command exit with 2 when it cannot run, which leaves 1 for what it finds.
func checking(cmd *cobra.Command) *cobra.Command {
	fail := func(cmd *cobra.Command, err error) error {
		if _, said := errors.AsType[exitCode](err); err == nil || said {
			return err
		}
		if cmd.Context() != nil && cmd.Context().Err() != nil {
			err = errors.New("interrupted")
		}
		for line := range strings.SplitSeq("vecsink: "+err.Error(), "\n") {
			fmt.Fprintln(cmd.ErrOrStderr(), oneLine(line))
		}
		return exitCode(2)
	}
	run, check := cmd.RunE, cmd.Args
	cmd.SetFlagErrorFunc(fail)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return fail(cmd, run(cmd, args)) }
	if check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error { return fail(cmd, check(cmd, args)) }
	}
	return cmd
}

// oneArgument checks that a command has one, and says what it is.
func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("name one %s; see %s --help", what, cmd.CommandPath())
		}
		return nil
	}
}

// counted returns a number with its noun, whose plural has an s.
func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func printNotes(out io.Writer, notes []string) {
	for _, note := range notes {
		fmt.Fprintln(out, "Note:", oneLine(note))
	}
}
