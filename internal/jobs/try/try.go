// Package try is the job behind vecsink try. It takes sample records through a config and shows
// the objects that would be written. It writes nothing and commits nothing.
package try

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"vecsink/connector"
	"vecsink/internal/jobs"
	"vecsink/internal/pipeline"
	"vecsink/record"
)

// A Trial is what a task would make of some records.
type Trial struct {
	Records     []Tried      `json:"records"`
	Collections []Collection `json:"collections"`
	Notes       []string     `json:"notes"`
	// Error is what would fail or stall the task, whatever its tolerance.
	Error string `json:"error,omitempty"`
}

// Tried is one record's outcome.
type Tried struct {
	Topic     string   `json:"topic"`
	Partition int32    `json:"partition"`
	Offset    int64    `json:"offset"`
	Key       string   `json:"key"`
	Outcome   string   `json:"outcome"` // a task's, or jobs.Bad
	Error     string   `json:"error,omitempty"`
	Objects   []Object `json:"objects"`
}

// An Object is one that would be written or, if it has no Fields, deleted.
type Object struct {
	Collection string          `json:"collection"`
	Tenant     string          `json:"tenant,omitempty"`
	ID         string          `json:"id"`
	Fields     json.RawMessage `json:"fields,omitempty"`
	Vectors    []Vector        `json:"vectors,omitempty"`
}

// A Vector is shown without its numbers.
type Vector struct {
	Name       string `json:"name"`
	Dimensions int    `json:"dimensions"`
}

// A Collection has its schema as that would be once the records are written.
type Collection struct {
	Name    string             `json:"name"`
	Columns []connector.Column `json:"columns"`
}

// A Compiler checks and opens configs. Its worker need not be running.
type Compiler interface {
	// Converters returns the classes that read a config's keys and values, or an error if the config is invalid.
	Converters(config map[string]string) (map[connector.Part]string, error)
	// Warnings returns what is legal in a config, but probably a mistake.
	Warnings(config map[string]string) []string
	// Try opens a dry run, which goes on without the store if that does not answer.
	Try(ctx context.Context, config map[string]string) (*jobs.Session, error)
}

// Run takes sample records through a config, which holds its secrets and not masks in their place.
func Run(ctx context.Context, compiler Compiler, config map[string]string, samples Samples) (*Trial, error) {
	if err := samples.check(); err != nil {
		return nil, &jobs.RefusedError{Reason: err.Error()}
	}
	config = maps.Clone(config)
	if strings.TrimSpace(config[pipeline.NameKey]) == "" {
		config[pipeline.NameKey] = "try"
	}
	converters, err := compiler.Converters(config)
	if err != nil {
		return nil, err
	}
	trial := &Trial{Records: []Tried{}, Collections: []Collection{}, Notes: []string{}}
	trial.Notes = append(trial.Notes, compiler.Warnings(config)...)
	trial.Notes = append(trial.Notes, samples.replaceBinaryConverters(config, converters)...)
	s, err := compiler.Try(ctx, config)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if err := trial.run(ctx, s, samples); err != nil {
		trial.Error = s.Mask(err.Error())
	}
	return trial, nil
}

func (t *Trial) notef(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

func (t *Trial) run(ctx context.Context, s *jobs.Session, samples Samples) error {
	if s.NoStore != nil {
		t.notef("the store was not reached, so its schema, names and type checks are left out: %v", s.NoStore)
	}
	if s.Embeds() {
		t.notef("vectors are computed only when objects are written")
	}
	const openTimeout = 15 * time.Second
	for _, cause := range s.SkipUnavailable(ctx, openTimeout) {
		t.notef("a transform was left out, as it could not start: %v", s.Redact(cause))
	}
	messages, err := samples.messages(ctx, s)
	if err != nil {
		return err
	}
	if len(messages) == 0 {
		t.notef("there are no records to try")
	}
	if samples.Records != nil {
		s.UseSamples(messages)
	}
	var collections []string
	for i := range messages { // one at a time, so that those before a fatal error are shown
		results, err := s.Documents(ctx, messages[i:i+1])
		if err != nil {
			return err
		}
		if err := t.addRecord(ctx, s, results); err != nil {
			return err
		}
		for _, result := range results {
			if result.Doc != nil && !slices.Contains(collections, result.Doc.Collection) {
				collections = append(collections, result.Doc.Collection)
			}
		}
	}
	if err := t.addSchemas(ctx, s, collections); err != nil {
		return err
	}
	if connector.ClassOf(s.NoStore, connector.Transient) == connector.Fatal {
		return s.NoStore
	}
	return nil
}

// addRecord takes the results of one record. Its outcome is that of the last, unless one makes it a bad record.
func (t *Trial) addRecord(ctx context.Context, s *jobs.Session, results []pipeline.Result) error {
	last := results[len(results)-1]
	m := last.Message
	tried := Tried{Topic: m.Topic, Partition: m.Partition, Offset: m.Offset, Key: jobs.Excerpt(s, m.Key), Outcome: last.Outcome.String(), Objects: []Object{}}
	for _, result := range results {
		if result.Doc != nil {
			var objects []Object
			objects, result.Err = preview(ctx, s, result.Doc)
			if result.Err != nil && !connector.IsRecordsFault(result.Err) {
				return result.Err
			}
			tried.Objects = append(tried.Objects, objects...)
		}
		if result.Err != nil {
			tried.Outcome, tried.Error = jobs.Bad, jobs.Reason(s, result.Err)
		}
	}
	t.Records = append(t.Records, tried)
	if reason := jobs.RowReason(last.Row); reason != "" {
		t.notef("%s gives no object: %s", jobs.Origin(m.Topic, m.Partition, m.Offset), reason)
	}
	return nil
}

func (t *Trial) addSchemas(ctx context.Context, s *jobs.Session, collections []string) error {
	previewer := s.Capabilities().Previewer
	if previewer == nil {
		return nil
	}
	for _, name := range collections {
		columns, err := previewer.Layout(ctx, name)
		if err != nil {
			return err
		}
		for i := range columns {
			columns[i].Name = s.MaskData(columns[i].Name)
		}
		if len(columns) > 0 {
			t.Collections = append(t.Collections, Collection{s.MaskData(name), columns})
		}
	}
	return nil
}

// preview returns the objects that a document would write or delete.
func preview(ctx context.Context, s *jobs.Session, doc *connector.Document) (shown []Object, err error) {
	if doc.Delete {
		return []Object{{Collection: s.MaskData(doc.Collection), Tenant: s.MaskData(doc.Tenant), ID: s.MaskData(doc.StoreID())}}, nil
	}
	objects, err := s.Preview(ctx, doc)
	for _, o := range objects {
		var fields jx.Encoder
		masked(s, record.Struct(o.Fields)).EncodeJSON(&fields)
		object := Object{Collection: s.MaskData(cmp.Or(o.Collection, doc.Collection)), Tenant: s.MaskData(o.Tenant), ID: s.MaskData(o.ID), Fields: fields.Bytes()}
		for _, v := range o.Vectors {
			object.Vectors = append(object.Vectors, Vector{s.MaskData(v.Name), v.Dimensions()})
		}
		shown = append(shown, object)
	}
	return shown, err
}

// masked hides the secrets that a transform has put into a record.
func masked(s jobs.Masker, v record.Value) record.Value {
	switch v.Kind() {
	case record.KindStruct:
		fields := slices.Clone(v.Fields())
		for i, f := range fields {
			fields[i] = record.Field{Name: s.MaskData(f.Name), Value: masked(s, f.Value)}
		}
		return record.Struct(fields)
	case record.KindList:
		items := slices.Clone(v.Items())
		for i := range items {
			items[i] = masked(s, items[i])
		}
		return record.List(items)
	default:
		if text := cmp.Or(v.Str(), v.Text()); s.MaskData(text) != text {
			return record.String(s.MaskData(text))
		}
		return v
	}
}
