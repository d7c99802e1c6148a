package pipeline

import (
	"context"
	"slices"
	"time"

	"vecsink/connector"
	"vecsink/internal/pipeline/joins"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/record"
)

// A Session uses a plan's plugins outside a running task, to try, check or search what it
// writes. It retries nothing and commits nothing. Only Sink may be used from several goroutines.
type Session struct {
	*Plan
	chain *Chain // nil until the transforms are open

	state     *wholerow.State
	rows      *wholerow.Reader
	completer RowCompleter // rows, or another session's

	// These are nil without joins.
	joins      *joins.Reader
	joinedRows *wholerow.Reader
}

func (plan *Plan) newSession() *Session {
	state := plan.NewRowState(plan.Host.Log)
	rows := wholerow.NewReader(plan.RowConfig(plan.Host.Log), state, plan.Rows.Log)
	s := &Session{Plan: plan, state: state, rows: rows, completer: rows}
	if plan.Joins != nil {
		s.joins, s.joinedRows = plan.newJoinReader(state)
	}
	return s
}

// ReadWholeTopics says that the session will be given all records of its topics. It then also finds the truncates that come after them.
func (s *Session) ReadWholeTopics() { s.rows.ReadWholeTopics() }

// ShareRows makes the session use what another of its config has read to make rows whole. That one must stay open.
func (s *Session) ShareRows(other *Session) { s.completer = other.rows }

// UseSamples says that the session will be given these messages, which are in no topic; see [wholerow.Reader.UseSamples].
func (s *Session) UseSamples(messages []record.Message) {
	s.rows.UseSamples(messages)
	if s.joins != nil && s.joins.UseSamples(messages) {
		s.joinedRows.UseSamples(messages)
	}
}

// Open connects the plan's sink. The plan cannot be run afterwards.
func (plan *Plan) Open(ctx context.Context) (_ *Session, err error) {
	defer RecoverInto(&err)
	err = plan.OpenSink(ctx)
	if err == nil {
		err = plan.OpenEmbedding(ctx)
	}
	if err != nil {
		plan.Close()
		return nil, err
	}
	return plan.newSession(), nil
}

// Close closes the plugins.
func (s *Session) Close() {
	if s.joins != nil {
		s.joins.Close()
		s.joinedRows.Close()
	}
	s.rows.Close()
	s.state.Close()
	s.Plan.Close()
}

// Sink returns the sink as the task sees it.
func (s *Session) Sink() connector.Sink { return s.sink.Sink }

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
	// Row says why a change event has no document, unless a transform dropped it.
	Row wholerow.Outcome
}

// Documents takes messages through every stage before the write, and goes on past bad
// records. Any other error ends it. An update that moves a row gives two results with the same
// Message: first the delete of its old object, then its new one.
func (s *Session) Documents(ctx context.Context, messages []record.Message) (results []Result, err error) {
	defer RecoverInto(&err)
	if s.chain == nil {
		once := func(attempt func() error) error { return attempt() }
		if err := s.OpenTransforms(ctx, once); err != nil {
			return nil, err
		}
		s.chain = s.NewChain(s.completer, s.joins)
	}
	if err := s.refreshJoins(ctx); err != nil {
		return nil, err
	}
	for window := range slices.Chunk(newItems(messages), s.chain.Window) {
		for len(window) > 0 {
			ready, stall := s.chain.Advance(ctx, window)
			if stall != nil {
				return nil, stall
			}
			for _, it := range window[:ready] {
				result := s.finish(ctx, it)
				if result.Err != nil && !IsBadRecord(result.Err) {
					return nil, result.Err
				}
				if result.Doc != nil && it.Removal != nil {
					results = append(results, Result{Message: it.Message, Doc: &it.Removal.Doc, Outcome: Deleted})
				}
				results = append(results, result)
			}
			window = window[ready:]
		}
	}
	return results, nil
}

func newItems(messages []record.Message) []*Item {
	items := make([]*Item, len(messages))
	for i := range messages {
		items[i] = &Item{Message: &messages[i]}
	}
	return items
}

func (s *Session) finish(ctx context.Context, it *Item) Result {
	result := Result{Message: it.Message, Outcome: it.Outcome, Err: it.Err, Row: it.Row}
	if !it.HasDocument() {
		return result
	}
	result.Err = s.Prepare(ctx, it)
	if result.Err == nil {
		result.Err = s.PrepareRemoval(ctx, it)
	}
	if result.Err != nil {
		return result
	}
	result.Doc = &it.Doc
	return result
}

// Write is [connector.Sink.Write] for prepared documents.
func (s *Session) Write(ctx context.Context, docs []*connector.Document) (failed map[int]error, err error) {
	defer RecoverInto(&err)
	return s.Plan.Write(ctx, docs)
}

// Deletes reports whether tombstones remove objects.
func (s *Session) Deletes() bool { return s.mapper.deletes }

// Preview is [connector.Previewer.Preview] for any sink. Where the sink has none, the
// object is the document as it is.
func (s *Session) Preview(ctx context.Context, doc *connector.Document) (objects []connector.Object, err error) {
	defer RecoverInto(&err)
	if s.sink.Previewer != nil {
		return s.previewDocument(ctx, doc)
	}
	return noStore{}.Preview(ctx, doc)
}

// SkipUnavailable opens the transforms, in place of the first call of Documents. It leaves
// out those that do not open within the time, and returns why.
func (s *Session) SkipUnavailable(ctx context.Context, timeout time.Duration) (causes []error) {
	working := *s.Plan // the plan itself keeps them all, to close them
	working.transforms = slices.DeleteFunc(slices.Clone(s.transforms), func(step step) bool {
		life, cancel := context.WithCancel(ctx)
		timer := time.AfterFunc(timeout, cancel) // An open transform keeps its context, so that has no deadline.
		defer timer.Stop()
		err := step.open(life)
		if err != nil {
			causes = append(causes, err)
		}
		return err != nil
	})
	s.chain = working.NewChain(s.completer, s.joins)
	return causes
}
