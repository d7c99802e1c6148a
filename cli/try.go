package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"vecsink/builtin"
	"vecsink/connector"
	"vecsink/internal/files/folders"
	"vecsink/internal/files/rows"
	"vecsink/internal/jobs"
	"vecsink/internal/jobs/try"
	"vecsink/internal/limits"
	"vecsink/internal/logging"
	"vecsink/internal/pipeline"
	"vecsink/internal/worker"
	"vecsink/record"
)

type tryFlags struct {
	rows.Options
	records, topic, workerFile string
	count                      int
	oldest, local              bool
	loader                     *pluginLoader
}

func tryCommand(plugins connector.Plugins) *cobra.Command {
	var f tryFlags
	cmd := &cobra.Command{
		Use:   "try CONFIG",
		Short: "Show what a config makes of some records, and write nothing",
		Long: `Run sample records through a config's converters, transforms and strategies, and show
the objects and the collection's schema that would result. Nothing is written or committed.

The records are the newest of the config's topics, or those of --records, which is read as
by vecsink produce. With --records, no worker and no store need be running.

The exit code is 0 if every record passes, 1 if one is bad or the task would fail, and 2
if the config is invalid or could not be tried.`,
		Example:           "  vecsink try books.json\n  vecsink try books.json --records books.csv --key isbn\n  echo '{\"a\":1}' | vecsink try books.json --records -",
		Args:              oneArgument("config file"),
		ValidArgsFunction: cobra.FixedCompletions(configExtensions, cobra.ShellCompDirectiveFilterFileExt),
	}
	client, flags := newWorkerClient(cmd), cmd.Flags()
	f.loader = newPluginLoader(cmd)
	flags.StringVar(&f.records, "records", "", "a CSV, JSON Lines or text `file` of records, or - for standard input")
	flags.StringVar(&f.Key, "key", "", "the `field` of --records whose text is each record's key")
	flags.StringVar(&f.Format, "format", "", "of --records: csv, tsv, jsonl or text (default: by the file's extension)")
	flags.BoolVar(&f.Delete, "delete", false, "make a tombstone of each key of --records")
	flags.StringVar(&f.topic, "topic", "", "the `topic` that --records come from (default: the config's first)")
	flags.IntVarP(&f.count, "count", "n", try.DefaultSamples, "how many records to try")
	flags.BoolVar(&f.oldest, "oldest", false, "take the topics' oldest records")
	flags.BoolVar(&f.local, "local", false, "run in this process, even if a worker answers")
	flags.StringVar(&f.workerFile, "worker-config", "", "run in this process, with the brokers, converters, plugins and providers of a worker's properties `file`")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{rows.CSV, rows.TSV, rows.JSONLines, rows.Text}, cobra.ShellCompDirectiveNoFileComp))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := readConnector(args[0])
		if err != nil {
			return err
		}
		samples, notes, err := f.samples(cmd.Context())
		if err != nil {
			return err
		}
		trial, err := f.try(cmd.Context(), client, plugins, config, samples)
		if err != nil {
			return err
		}
		trial.Notes = append(trial.Notes, notes...)
		if client.json {
			err = printJSON(cmd.OutOrStdout(), trial)
		} else {
			err = printTrial(cmd.OutOrStdout(), trial)
		}
		if err == nil && (trial.Error != "" || slices.ContainsFunc(trial.Records, func(r try.Tried) bool { return r.Outcome == jobs.Bad })) {
			return exitCode(1)
		}
		return err
	}
	return checking(cmd)
}

func (f tryFlags) samples(ctx context.Context) (samples try.Samples, notes []string, err error) {
	if f.count < 1 || f.count > try.MaxSamples {
		return samples, nil, fmt.Errorf("--count is a number from 1 to %d", try.MaxSamples)
	}
	if f.records == "" {
		if f.Key+f.Format+f.topic != "" || f.Delete {
			err = errors.New("--key, --format, --topic and --delete describe --records, which is missing")
		}
		return try.Samples{Count: f.count, Oldest: f.oldest}, nil, err
	}
	in, err := openInput(f.records)
	if err != nil {
		return samples, nil, err
	}
	defer in.close()
	f.Format, f.MaxBytes = cmp.Or(f.Format, rows.FormatOf(f.records), rows.JSONLines), limits.MaxBytes
	reader, err := rows.NewReader(f.Options)
	if err == nil && in.whole == nil {
		err = in.spool(in.stream(ctx, nil))
	}
	if err == nil && reader.NeedsCheck() {
		notes, err = reader.Check(func() io.Reader { return in.reread(ctx) })
	}
	errEnough := errors.New("enough")
	if err == nil {
		err = reader.Read(in.reread(ctx), func(m record.Message) error {
			if len(samples.Records) == f.count {
				return errEnough
			}
			samples.Records = append(samples.Records, try.Sample{Topic: f.topic, Key: optionalText(m.Key), Value: optionalText(m.Value)})
			return nil
		})
	}
	switch {
	case errors.Is(err, errEnough):
		notes = append(notes, fmt.Sprintf("%s has more than %s; --count tries more", in.name, counted(f.count, "record")))
	case err != nil:
		return samples, nil, fmt.Errorf("%s: %w", in.name, err)
	case len(samples.Records) == 0:
		return samples, nil, fmt.Errorf("%s holds no records", in.name)
	}
	return samples, notes, nil
}

func optionalText(data []byte) *string {
	if data == nil {
		return nil
	}
	return new(string(data))
}

func (f tryFlags) try(ctx context.Context, client *workerClient, plugins connector.Plugins, config map[string]string, samples try.Samples) (*try.Trial, error) {
	var notes []string
	if !f.local && f.workerFile == "" {
		var trial try.Trial
		err := client.call(ctx, http.MethodPost, "/try", struct {
			Config map[string]string `json:"config"`
			try.Samples
		}{config, samples}, &trial)
		if !errors.Is(err, errNoWorker) || ctx.Err() != nil {
			return &trial, err
		}
		if samples.Records == nil {
			return nil, fmt.Errorf("%w\nWithout a worker, give --records or --worker-config", err)
		}
		notes = append(notes, "no worker answers, so the config was tried in this process, with a worker's default keys")
	}
	keys := map[string]string{folders.Key: "/"}
	if f.workerFile != "" {
		given, err := readProperties(f.workerFile)
		if err != nil {
			return nil, err
		}
		maps.Copy(keys, given)
	} else if samples.Records == nil {
		return nil, errors.New("--local needs --records, or --worker-config for the brokers")
	}
	plugins = f.loader.load(plugins, keys)
	settings, err := worker.ParseConfig(keys, plugins, nil)
	if err != nil {
		return nil, err
	}
	compiler := worker.Compiler{Config: settings, Plugins: plugins, Sources: builtin.Sources()}
	local := worker.New(config[pipeline.NameKey], compiler, logging.New(io.Discard, "ERROR"))
	trial, err := try.Run(ctx, local.Sessions, config, samples)
	if err != nil {
		return nil, err
	}
	trial.Notes = append(notes, trial.Notes...)
	return trial, nil
}

func printTrial(out io.Writer, trial *try.Trial) error {
	line := func(format string, args ...any) { fmt.Fprintln(out, oneLine(fmt.Sprintf(format, args...))) }
	for _, r := range trial.Records {
		heading := fmt.Sprintf("%s/%d@%d", r.Topic, r.Partition, r.Offset)
		if r.Key != "" {
			heading += ", key " + shorten(r.Key, 60)
		}
		line("%s: %s", heading, strings.ReplaceAll(r.Outcome, "_", " "))
		if r.Error != "" {
			line("  %s", r.Error)
		}
		for _, o := range r.Objects {
			line("  %s", objectPath(o.Collection, o.Tenant, o.ID))
			var fields map[string]json.RawMessage
			_ = json.Unmarshal(o.Fields, &fields) // a delete has none
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				var value bytes.Buffer
				_ = json.Compact(&value, fields[name]) // it has just been parsed
				line("    %s: %s", name, shorten(value.String(), 120))
			}
			for _, v := range o.Vectors {
				line("    %s of %s", strings.TrimSpace("vector "+v.Name), counted(v.Dimensions, "dimension"))
			}
		}
	}
	for _, c := range trial.Collections {
		fmt.Fprintln(out)
		line("Schema of %s:", c.Name)
		var table [][]string
		for _, column := range c.Columns {
			table = append(table, []string{"  " + column.Name, column.Type})
		}
		if err := printTable(out, table); err != nil {
			return err
		}
	}
	if len(trial.Records) > 0 && (len(trial.Notes) > 0 || trial.Error != "") {
		fmt.Fprintln(out)
	}
	printNotes(out, trial.Notes)
	if trial.Error != "" {
		line("Error: %s", trial.Error)
	}
	return nil
}

func objectPath(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "/")
}
