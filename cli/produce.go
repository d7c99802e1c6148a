package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"vecsink/internal/config/secrets"
	"vecsink/internal/files/rows"
	"vecsink/internal/kafka/kafkaclient"
)

type produceFlags struct {
	rows.Options
	topic, brokers, configFile string
	dryRun                     bool
}

func produceCommand() *cobra.Command {
	var f produceFlags
	cmd := &cobra.Command{
		Use:   "produce --topic TOPIC [flags] FILE",
		Short: "Send a CSV, JSON Lines or text file to a topic",
		Long: `Send each row of a CSV file as a JSON object, or each line of a JSON Lines or text
file as it is. A missing topic is created. A file is checked whole before anything
is sent. FILE may be - for standard input, whose lines are sent as they come; it is
JSON Lines unless --format says otherwise.`,
		Example: `  vecsink produce --topic books --key isbn books.csv
  vecsink produce --key isbn --dry-run books.csv
  echo '{"a":1}' | vecsink produce --topic test -
  echo 9780000000002 | vecsink produce --topic books --format text --delete -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one file, or - for standard input, as in: vecsink produce --topic books books.csv")
			}
			if f.topic == "" && !f.dryRun {
				return errors.New("name the topic with --topic, or print the records with --dry-run")
			}
			settings, err := f.clientSettings()
			if err != nil {
				return err
			}
			if err := f.produce(cmd.Context(), args[0], settings, cmd.OutOrStdout(), cmd.ErrOrStderr()); err != nil {
				// A broker's refusal may quote the login.
				redactor := secrets.NewRedactor(secrets.NewFinder(kafkaclient.Keys).Secrets(settings))
				return errors.New(redactor.Redact(err.Error()))
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.topic, "topic", "", "the `topic` to send to")
	flags.StringVar(&f.Key, "key", "", "the `field` whose text is each record's key")
	flags.BoolVar(&f.Delete, "delete", false, "send a tombstone for each key; with text, each line is a key")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the records instead of sending them")
	flags.StringVar(&f.brokers, "bootstrap-server", "", "brokers, as `host:port` (default: those of --command-config, or localhost:9092)")
	flags.StringVar(&f.configFile, "command-config", "", "a properties `file` with Kafka's client keys for TLS and SASL")
	flags.StringVar(&f.Format, "format", "", "csv, tsv, jsonl or text (default: by the file's extension)")
	flags.StringVar(&f.Encoding, "encoding", "", "the input's encoding, such as windows-1252 (default: UTF-8)")
	flags.IntVar(&f.MaxBytes, "max-record-bytes", 1_000_000, "the size of the largest record to accept")
	flags.StringVar(&f.Delimiter, "delimiter", "", "CSV: the `character` between cells, or tab (default: found from the file)")
	flags.IntVar(&f.HeaderLine, "header-line", 0, "CSV: the `line` that names the columns (default: found from the file)")
	flags.StringVar(&f.Decimal, "decimal", "", "CSV: the decimal `mark`, . or , for numbers such as 1,234.5 or 1.234,5")
	flags.StringArrayVar(&f.Nulls, "null", nil, "CSV: a `text` that stands for no value, such as N/A; may be repeated")
	flags.StringArrayVar(&f.AsText, "text", nil, "CSV: a `column` to keep as text; may be repeated")
	flags.StringVar(&f.Index, "index", "", "CSV: a `name` for an unnamed first column, or - to drop it")
	return cmd
}

func (f produceFlags) clientSettings() (settings map[string]string, err error) {
	settings = map[string]string{}
	if f.configFile != "" {
		settings, err = readProperties(f.configFile)
		if err != nil {
			return nil, err
		}
	}
	if f.brokers != "" {
		settings[kafkaclient.BootstrapKey] = f.brokers
	}
	return settings, nil
}

func (f produceFlags) produce(ctx context.Context, path string, settings map[string]string, stdout, stderr io.Writer) error {
	started := time.Now()
	in, err := openInput(path)
	if err != nil {
		return err
	}
	defer in.close()
	f.Format = cmp.Or(f.Format, rows.FormatOf(path))
	if f.Format == "" {
		if path != "-" && in.whole != nil {
			return fmt.Errorf("%s: the extension is not .csv, .tsv, .jsonl, .ndjson, .json or .txt; export it as one of those, or pass --format", path)
		}
		f.Format = rows.JSONLines
	}
	reader, err := rows.NewReader(f.Options)
	if err != nil {
		return err
	}
	out := &outbox{topic: f.topic, printTo: stdout}
	if !f.dryRun {
		out.client, err = openClient(settings)
		if err != nil {
			return err
		}
		defer out.client.Close()
	}

	progress := startProgress(stderr)
	err = transfer(ctx, in, reader, out, progress)
	progress.stop()
	if ctx.Err() != nil && err != nil {
		err = errors.New("interrupted")
	}
	switch {
	case err != nil && f.dryRun:
		return err
	case err != nil:
		return fmt.Errorf("%w\n%s", err, out.afterFailure())
	case f.dryRun:
		fmt.Fprintf(stderr, "Read %s from %s; nothing was sent.\n", out.count(), in.name)
	default:
		fmt.Fprintf(stdout, "Sent %s to %s in %s.\n", out.count(), out.destination(), time.Since(started).Round(time.Millisecond))
	}
	return nil
}

// transfer checks the input first wherever it can be read twice.
func transfer(ctx context.Context, in *input, reader *rows.Reader, out *outbox, progress *progress) error {
	if in.whole == nil && reader.NeedsCheck() {
		if err := in.spool(progress.watch("Reading", in.stream(ctx, nil), 0)); err != nil {
			return err
		}
	}
	if in.whole != nil {
		pass := 0
		notes, err := reader.Check(func() io.Reader {
			pass++
			return progress.watch(fmt.Sprintf("Checking, pass %d", pass), in.reread(ctx), in.whole.Size())
		})
		if err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		for _, note := range notes {
			progress.say("Note: " + note)
		}
	}
	if err := out.prepare(ctx); err != nil {
		return err
	}
	var source io.Reader
	switch {
	case in.whole != nil:
		source = progress.watch("Sending", in.reread(ctx), in.whole.Size())
	case isTerminal(in.file):
		progress.say("Type one record a line. Ctrl-D ends the input.")
		source = in.stream(ctx, out.flush)
	default:
		source = progress.watch("Sending", in.stream(ctx, out.flush), 0)
	}
	readErr := reader.Read(source, out.adder(ctx))
	// The lines before a bad one are sent, so that the user can go on from there.
	if err := out.flush(ctx); err != nil {
		return err
	}
	if readErr != nil {
		return fmt.Errorf("%s: %w", in.name, readErr)
	}
	return nil
}
