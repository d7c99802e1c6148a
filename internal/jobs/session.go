package jobs

import (
	"context"
	"fmt"

	"vecsink/connector"
	"vecsink/internal/embedding/chunked"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
	"vecsink/record"
)

// A Session is one config's plugins and clients, open for a job. The job must close it.
type Session struct {
	*pipeline.Session
	Masker

	// Client reaches the connector's source.
	Client source.Client
	// DeadLetters reads the connector's dead letter topic. It is nil if there is none.
	DeadLetters source.Log
	// NoStore says why the session goes on without its store, if it does. Only try and dlq accept that.
	NoStore error
	// Close closes the plugins and the clients.
	Close func()
}

// RequireDeadLetters returns a [RefusedError] if the connector has no dead letter topic.
func (s *Session) RequireDeadLetters() error {
	if s.DeadLetters == nil {
		return &RefusedError{fmt.Sprintf("the connector %s has no dead letter topic; set %s", s.Name, pipeline.DeadLetterTopicKey)}
	}
	return nil
}

// Process takes messages through every stage before the write, and returns the results of each.
// A message has at least one, and has two if it moves a row: the old object's delete, then the new object.
func (s *Session) Process(ctx context.Context, messages []record.Message) ([][]pipeline.Result, error) {
	results, err := s.Documents(ctx, messages)
	if err != nil {
		return nil, err
	}
	byMessage := make([][]pipeline.Result, 0, len(messages))
	for len(results) > 0 {
		n := 1
		for n < len(results) && results[n].Message == results[0].Message {
			n++
		}
		byMessage = append(byMessage, results[:n])
		results = results[n:]
	}
	return byMessage, nil
}

// DocumentID returns the ID of the document that a stored object is, or is a chunk of.
func (s *Session) DocumentID(o *connector.Object) string {
	if !s.Embeds() { // other connectors' records may have fields with the chunk properties' names
		return o.ID
	}
	return chunked.DocumentID(s.Capabilities().Reader, o)
}

// NeedsEmbedding reports whether an object is a chunk with a text, which gets its vector only when it is written.
func (s *Session) NeedsEmbedding(o *connector.Object) bool {
	return s.Embeds() && chunked.Get(s.Capabilities().Reader, o, chunked.TextProperty).Str() != ""
}
