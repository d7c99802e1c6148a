package steps

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"vecsink/connector"
	"vecsink/internal/files/folders"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/shared"
	"vecsink/record"
	"vecsink/transforms/steps/internal/names"
)

const (
	listFileKey      = "list.file"
	listTopicKey     = "list.topic"
	listRefreshKey   = "list.refresh.ms"
	caseKey          = "case.sensitive"
	outputKey        = "output"
	organizationsKey = "organizations.field"
	personsKey       = "persons.field"

	listFaultsCounter = "list_faults"
)

func listKeys(columns string, caseSensitive bool, output string, own ...connector.Key) []connector.Key {
	return append([]connector.Key{
		fieldsKey,
		{Name: listFileKey, Type: connector.String, Affects: connector.NoEffect, Prominent: true, Doc: "A CSV or JSON Lines file with " + columns + ", in one of the worker's `" + folders.Key + "`."},
		{Name: listTopicKey, Type: connector.String, Affects: connector.NoEffect, Doc: "In place of a file, a compacted topic with a JSON object of those fields for each key."},
		{Name: listRefreshKey, Type: connector.Int, Affects: connector.NoEffect, Default: "5000", Check: connector.Between(10, math.MaxInt32), Doc: "The time between looks at the file. A change is read once it has stayed that long."},
		{Name: caseKey, Type: connector.Boolean, Default: strconv.FormatBool(caseSensitive), Doc: "Whether letter case must be as in the list."},
		{Name: outputKey, Type: connector.String, Default: output, Choices: []string{"objects", "names", "ids"}, Doc: "What is written for each find: an object of `id` and `name`, or one of the two."},
	}, own...)
}

var linkEntities = plugin{
	Class: classPrefix + "LinkEntities",
	Doc:   "Finds the organizations and persons of a list in a text. Tombstones pass.",
	Keys: listKeys("`name`, `type` (`organization` or `person`), and optionally `id` and `aliases`", true, "objects",
		connector.Key{Name: organizationsKey, Type: connector.String, Default: "organizations", Doc: "The field for the organizations. Empty sets none."},
		connector.Key{Name: personsKey, Type: connector.String, Default: "persons", Doc: "The field for the persons. Empty sets none."},
	),
	New: func(config connector.Config) (connector.Transform, error) {
		if config.String(organizationsKey) == config.String(personsKey) {
			return nil, connector.Faultf(personsKey, "it must differ from %s", organizationsKey)
		}
		return newLinkStep(config, true, config.String(organizationsKey), config.String(personsKey))
	},
}

var keywords = plugin{
	Class: classPrefix + "Keywords",
	Doc:   "Finds the topics of a list in a text, by their names and other phrases. Tombstones pass.",
	Keys: listKeys("`name`, and optionally `id` and `aliases`", false, "names",
		connector.Key{Name: fieldKey, Type: connector.String, Default: "topics", Doc: "The field for the topics."},
	),
	New: func(config connector.Config) (connector.Transform, error) {
		if !config.Has(fieldKey) {
			return nil, connector.Faultf(fieldKey, "name a field, or leave the key out")
		}
		return newLinkStep(config, false, config.String(fieldKey), "")
	},
}

// The schemas give an empty list its type.
var (
	textSchema  = &record.Schema{Type: record.TypeString}
	entrySchema = &record.Schema{Type: record.TypeStruct, Fields: []record.SchemaField{{Name: "id", Schema: textSchema}, {Name: "name", Schema: textSchema}}}

	textsSchema   = &record.Schema{Type: record.TypeArray, Elem: textSchema}
	entriesSchema = &record.Schema{Type: record.TypeArray, Elem: entrySchema}
)

var lists shared.Pool[*names.List]

type linkStep struct {
	config             connector.Config
	rules              names.Rules
	text               *textReader
	output             string
	field, personField string

	list    *names.List
	release func()
	search  names.Search
}

func newLinkStep(config connector.Config, entities bool, field, personField string) (connector.Transform, error) {
	text, err := newTextReader(config)
	switch {
	case config.Has(listFileKey) == config.Has(listTopicKey):
		err = errors.Join(err, connector.Faultf(listFileKey, "set exactly one of %s and %s", listFileKey, listTopicKey))
	case config.Has(listTopicKey):
		err = errors.Join(err, checkOwnTopic(config, listTopicKey, config.String(listTopicKey)))
	default:
		if refusal := folders.Allowed(config.Host.Folders).Check(config.String(listFileKey)); refusal != nil {
			err = errors.Join(err, connector.Faultf(listFileKey, "%v", refusal))
		}
	}
	return &linkStep{
		config: config, rules: names.Rules{Entities: entities, CaseSensitive: config.Bool(caseKey)},
		text: text, output: config.String(outputKey), field: field, personField: personField,
	}, err
}

func (l *linkStep) Open(ctx context.Context) (err error) {
	config, host := l.config, l.config.Host
	name := fmt.Sprintf("%#v", []any{
		host.Connector, host.DryRun, host.Kafka, host.Folders, l.rules, config.String(listFileKey), config.String(listTopicKey), config.Int(listRefreshKey),
	})
	l.list, l.release, err = lists.Acquire(ctx, name, l.follow)
	return err
}

func (l *linkStep) follow(ctx context.Context) (*names.List, error) {
	config, host := l.config, l.config.Host
	var warned time.Time
	warn := func(err error) {
		host.Meters.Counter(listFaultsCounter).Add(1)
		if time.Since(warned) > time.Second {
			warned = time.Now()
			host.Log.Warn("a change to a list cannot be used", "transform", alias(config), "error", err)
		}
	}
	if config.Has(listTopicKey) {
		kafka, err := kafkaclient.OptionsOf(host)
		if err != nil {
			return nil, err
		}
		return names.FollowTopic(ctx, kafka, config.String(listTopicKey), l.rules, warn)
	}
	file := names.File{Folders: host.Folders, Path: config.String(listFileKey), Rules: l.rules, Interval: config.Duration(listRefreshKey), Warn: warn}
	list, err := file.Follow(ctx)
	if ctx.Err() == nil && !errors.Is(err, names.ErrChanging) {
		err = connector.Fatal.Mark(err)
	}
	return list, err
}

func (l *linkStep) Close() error {
	if l.release != nil {
		l.release()
		l.release = nil
	}
	return nil
}

func (l *linkStep) Apply(_ context.Context, r *record.Record) (bool, error) {
	if r.Deletes() {
		return true, nil
	}
	texts, err := l.text.read(r)
	if err != nil {
		return false, err
	}
	l.search.Reset()
	l.list.Find(&l.search, texts)
	err = l.write(r, l.field, false)
	if err == nil {
		err = l.write(r, l.personField, true)
	}
	return err == nil, err
}

func (l *linkStep) write(r *record.Record, field string, persons bool) error {
	if field == "" {
		return nil
	}
	var items []record.Value
	for _, e := range l.search.Found {
		if e.Person == persons {
			items = append(items, l.item(e))
		}
	}
	schema := textsSchema
	if l.output == "objects" {
		schema = entriesSchema
	}
	return set(&r.Value, field, record.List(items).WithSchema(schema))
}

func (l *linkStep) item(e *names.Entry) record.Value {
	id, name := record.String(e.ID).WithSchema(textSchema), record.String(e.Name).WithSchema(textSchema)
	switch l.output {
	case "ids":
		return id
	case "names":
		return name
	default:
		return record.Struct([]record.Field{{Name: "id", Value: id}, {Name: "name", Value: name}}).WithSchema(entrySchema)
	}
}
