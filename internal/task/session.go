package task

import (
	"context"
	"errors"
	"slices"
	"time"

	"vecsink/connector"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/record"
)

// A Session uses a plan's plugins outside a running task, to try, check or search what it
// writes. It retries nothing and commits nothing. Only Sink may be used from several goroutines.
type Session struct {
	*Plan
	flow *flow // nil until the transforms are open

	state     *wholerow.State
	rows      *wholerow.Reader
	completer completer // rows, or another session's
}

func (plan *Plan) newSession() *Session {
	state := plan.newRowState(plan.Host.Log)
	rows := wholerow.NewReader(plan.rowConfig(plan.Host.Log), state, plan.Rows.Log)
	return &Session{Plan: plan, state: state, rows: rows, completer: rows}
}

// ReadWholeTopics says that the session will be given all records of its topics. It then also finds the truncates that come after them.
func (s *Session) ReadWholeTopics() { s.rows.BeThorough() }

// ShareRows makes the session use what another of its config has read to make rows whole. That one must stay open.
func (s *Session) ShareRows(other *Session) { s.completer = other.rows }

// Suppose says that the session will be given these messages, which are in no topic; see [wholerow.Reader.Suppose].
func (s *Session) Suppose(messages []record.Message) { s.rows.Suppose(messages) }

// Open connects the plan's sink. The plan cannot be run afterwards.
func (plan *Plan) Open(ctx context.Context) (_ *Session, err error) {
	defer recoverInto(&err)
	if err := plan.sink.Sink.Open(ctx); err != nil {
		plan.close()
		return nil, err
	}
	return plan.newSession(), nil
}

// Close closes the plugins.
func (s *Session) Close() {
	s.rows.Close()
	s.state.Close()
	s.close()
}

// Sink returns the sink as the task sees it.
func (s *Session) Sink() connector.Sink { return s.sink.Sink }

// Capabilities returns what that sink can do.
func (s *Session) Capabilities() *connector.Capabilities { return &s.sink }

// Collection returns the collection that a topic's records go to, unless a transform routes them.
func (s *Session) Collection(topic string) string { return s.mapper.collectionOf(topic) }

// Tenant returns the tenant that a topic's records go to, or "" if the topic does not say.
func (s *Session) Tenant(topic string) string { return s.mapper.tenant.of(topic) }

// MayRoute reports whether transforms could send records elsewhere than [Session.Collection] says.
func (s *Session) MayRoute() bool { return slices.ContainsFunc(s.transforms, step.routes) }

// A Result is what a task would make of one message.
type Result struct {
	Message *record.Message
	// Doc is the prepared change, or nil if there is none.
	Doc *connector.Document
	// Outcome is what the message counts as, unless Err says why it is a bad record.
	Outcome Outcome
	Err     error
	// Row says why a change event has no document, if it is not for a transform.
	Row wholerow.Outcome
}

// Documents takes messages through every stage before the write, and goes on past bad
// records. Any other error ends it.
func (s *Session) Documents(ctx context.Context, messages []record.Message) (results []Result, err error) {
	defer recoverInto(&err)
	if s.flow == nil {
		for _, step := range s.transforms {
			if err := step.open(ctx); err != nil {
				return nil, err
			}
		}
		s.flow = s.newFlow(s.completer)
	}
	for window := range slices.Chunk(newEntries(messages), s.flow.window) {
		for len(window) > 0 {
			ready, stall := s.flow.advance(ctx, window)
			if stall != nil {
				return nil, stall
			}
			for i := range window[:ready] {
				result := s.finish(ctx, &window[i])
				if result.Err != nil && !IsBadRecord(result.Err) {
					return nil, result.Err
				}
				results = append(results, result)
			}
			window = window[ready:]
		}
	}
	return results, nil
}

func (s *Session) finish(ctx context.Context, e *entry) Result {
	result := Result{Message: e.message, Outcome: e.outcome, Err: e.err, Row: e.rowOutcome}
	if e.writes() {
		result.Err = s.prepare(ctx, e)
		if result.Err == nil {
			result.Doc = &e.doc
		}
	}
	return result
}

// Write is [connector.Sink.Write] for prepared documents.
func (s *Session) Write(ctx context.Context, docs []*connector.Document) (failed map[int]error, err error) {
	defer recoverInto(&err)
	return s.write(ctx, docs)
}

// Deletes reports whether tombstones remove objects.
func (s *Session) Deletes() bool { return s.mapper.deletes }

// Embeds reports whether documents are stored as chunks, with vectors that only a write computes.
func (s *Session) Embeds() bool {
	_, wraps := s.mapper.vectors.(connector.Wrapper)
	return wraps
}

// Converter returns the class, as the config spells it, that reads one part of a message.
func (plan *Plan) Converter(part connector.Part) string { return plan.converters[part].class }

// Preview is [connector.Previewer.Preview] for any sink. Where the sink has none, the
// object is the document as it is.
func (s *Session) Preview(ctx context.Context, doc *connector.Document) (objects []connector.Object, err error) {
	defer recoverInto(&err)
	if s.sink.Previewer != nil {
		return s.sink.Previewer.Preview(ctx, doc)
	}
	return noStore{}.Preview(ctx, doc)
}

// SkipUnavailable opens the transforms, in place of the first call of Documents. It leaves
// out those that do not open within the time, and returns why.
func (s *Session) SkipUnavailable(ctx context.Context, patience time.Duration) (causes []error) {
	working := *s.Plan // the plan itself keeps them all, to close them
	working.transforms = slices.DeleteFunc(slices.Clone(s.transforms), func(step step) bool {
		life, giveUp := context.WithCancel(ctx)
		defer time.AfterFunc(patience, giveUp).Stop()
		err := step.open(life)
		if err != nil {
			causes = append(causes, err)
		}
		return err != nil
	})
	s.flow = working.newFlow(s.completer)
	return causes
}

// Cause returns the stage at which a bad record failed, under Connect's name, and the error without the record's position.
func Cause(err error) (stage string, cause error) {
	if fault, ok := errors.AsType[*recordError](err); ok {
		return fault.stage, fault.cause
	}
	return "", err
}
