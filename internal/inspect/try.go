package inspect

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
	"vecsink/internal/pipeline"
	"vecsink/internal/worker"
	"vecsink/record"
)

// A Trial is what a task would make of some records.
type Trial struct {
	Records     []Tried  `json:"records"`
	Collections []Layout `json:"collections"`
	Notes       []string `json:"notes"`
	// Error is what would fail or stall the task, whatever its tolerance.
	Error string `json:"error,omitempty"`
}

// Tried is one record's outcome.
type Tried struct {
	Topic     string   `json:"topic"`
	Partition int32    `json:"partition"`
	Offset    int64    `json:"offset"`
	Key       string   `json:"key"`
	Outcome   string   `json:"outcome"` // a task's, or Bad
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

// A Layout is a collection's schema once the records are written.
type Layout struct {
	Name    string             `json:"name"`
	Columns []connector.Column `json:"columns"`
}

// Try takes sample records through a config, which holds no masks. It writes and commits
// nothing, and works on a worker that is not running.
func Try(ctx context.Context, w *worker.Sessions, config map[string]string, samples Samples) (*Trial, error) {
	if err := samples.check(); err != nil {
		return nil, &worker.RefusedError{Reason: err.Error()}
	}
	trial := &Trial{Records: []Tried{}, Collections: []Layout{}, Notes: []string{}}
	config = maps.Clone(config)
	if strings.TrimSpace(config[pipeline.NameKey]) == "" {
		config[pipeline.NameKey] = "try"
	}
	converters, err := w.Converters(config)
	if err != nil {
		return nil, err
	}
	trial.Notes = append(trial.Notes, w.Validate(config).Warnings...)
	trial.Notes = append(trial.Notes, samples.readAsTyped(config, converters)...)
	s, err := w.Try(ctx, config)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if err := trial.run(ctx, s, samples); err != nil {
		trial.Error = s.Mask(err.Error())
	}
	return trial, nil
}

func (t *Trial) note(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

func (t *Trial) run(ctx context.Context, s *worker.Session, samples Samples) error {
	if s.NoStore != nil {
		t.note("the store was not reached, so its schema, names and type checks are left out: %v", s.NoStore)
	}
	if s.Embeds() {
		t.note("vectors are computed only when objects are written")
	}
	const patience = 15 * time.Second
	for _, cause := range s.SkipUnavailable(ctx, patience) {
		t.note("a transform was left out, as it could not start: %v", s.Redact(cause))
	}
	messages, err := samples.messages(ctx, s)
	if err != nil {
		return err
	}
	if len(messages) == 0 {
		t.note("there are no records to try")
	}
	if samples.Records != nil {
		s.Suppose(messages)
	}
	var collections []string
	for i := range messages { // one at a time, so that those before a fatal error are shown
		results, err := s.Documents(ctx, messages[i:i+1])
		if err != nil {
			return err
		}
		tried, err := show(ctx, s, results[0])
		if err != nil {
			return err
		}
		t.Records = append(t.Records, tried)
		if reason := rowOutcomes[results[0].Row]; reason != "" {
			t.note("%s gives no object: %s", originOf(tried.Topic, tried.Partition, tried.Offset), reason)
		}
		if doc := results[0].Doc; doc != nil && !slices.Contains(collections, doc.Collection) {
			collections = append(collections, doc.Collection)
		}
	}
	if previewer := s.Capabilities().Previewer; previewer != nil {
		for _, name := range collections {
			columns, err := previewer.Layout(ctx, name)
			if err != nil {
				return err
			}
			for i := range columns {
				columns[i].Name = s.MaskData(columns[i].Name)
			}
			if len(columns) > 0 {
				t.Collections = append(t.Collections, Layout{s.MaskData(name), columns})
			}
		}
	}
	if connector.ClassOf(s.NoStore, connector.Transient) == connector.Fatal {
		return s.NoStore
	}
	return nil
}

func show(ctx context.Context, s *worker.Session, result pipeline.Result) (Tried, error) {
	m, doc := result.Message, result.Doc
	tried := Tried{Topic: m.Topic, Partition: m.Partition, Offset: m.Offset, Key: excerpt(s, m.Key), Outcome: result.Outcome.String(), Objects: []Object{}}
	var objects []connector.Object
	switch {
	case doc == nil:
	case doc.Delete:
		tried.Objects = append(tried.Objects, Object{Collection: s.MaskData(doc.Collection), Tenant: s.MaskData(doc.Tenant), ID: s.MaskData(doc.StoreID())})
	default:
		objects, result.Err = s.Preview(ctx, doc)
		if result.Err != nil && !connector.IsRecordsFault(result.Err) {
			return tried, result.Err
		}
	}
	if result.Err != nil {
		tried.Outcome, tried.Error = Bad, why(s, result.Err)
	}
	for _, o := range objects {
		var fields jx.Encoder
		masked(s, record.Struct(o.Fields)).EncodeJSON(&fields)
		shown := Object{Collection: s.MaskData(cmp.Or(o.Collection, doc.Collection)), Tenant: s.MaskData(o.Tenant), ID: s.MaskData(o.ID), Fields: fields.Bytes()}
		for _, v := range o.Vectors {
			shown.Vectors = append(shown.Vectors, Vector{s.MaskData(v.Name), v.Dimensions()})
		}
		tried.Objects = append(tried.Objects, shown)
	}
	return tried, nil
}

// masked hides the secrets that a transform has put into a record.
func masked(s *worker.Session, v record.Value) record.Value {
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
