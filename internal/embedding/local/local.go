// Package local runs a sentence-transformers model in the process, with no runtime to
// install. docs/guides/local-models.md lists the supported models.
package local

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"vecsink/connector"
)

// DefaultModel is loaded when Options names none.
const DefaultModel = "sentence-transformers/all-MiniLM-L6-v2"

// ErrTooLong is wrapped by Embed's error for a text of more than MaxTokens tokens.
var ErrTooLong = errors.New("the text is longer than the model takes")

// Options says which model to load.
type Options struct {
	// Model is a name on the Hugging Face Hub: [owner/]name[@revision].
	Model string
	// Folder is used instead of Model. The caller has checked that it is allowed.
	Folder string
	// Progress, if not nil, receives messages about a download. It is not called after Load returns.
	Progress func(text string)
}

// A Model is a reference to a loaded model that the process shares. It is safe for concurrent use.
type Model struct {
	engine  *engine
	release func()
}

// Load returns a model that the whole process shares, and downloads it if necessary.
// If ctx ends first, loading continues in the background for a while, and the next Load waits for that.
// Errors have a connector class.
func Load(ctx context.Context, options Options) (*Model, error) {
	return shared.load(ctx, options)
}

func newModel(e *engine, release func()) *Model { return &Model{e, sync.OnceFunc(release)} }

// Embed returns a vector for each text, independent of the other texts.
// It adds no prompt and never truncates a text.
func (m *Model) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	tokenized := make([][]int32, len(texts))
	for i, text := range texts {
		if err := ctx.Err(); err != nil {
			return nil, connector.Transient.Mark(err)
		}
		var count int
		tokenized[i], count = m.engine.tokenize(text)
		if count > m.MaxTokens() {
			return nil, connector.BadRecord.Mark(fmt.Errorf("%w: it has %d tokens, and the limit is %d", ErrTooLong, count, m.MaxTokens()))
		}
	}
	vectors, err := m.engine.queue.run(ctx, tokenized)
	return vectors, connector.Transient.Mark(err)
}

// CountTokens returns the number of tokens in text, without the special ones around it.
func (m *Model) CountTokens(text string) int {
	_, count := m.engine.tokenize(text)
	return count
}

// MaxTokens returns the maximum length of a text, as CountTokens counts it.
func (m *Model) MaxTokens() int { return m.engine.maxTokens }

// Dimensions returns the length of the vectors.
func (m *Model) Dimensions() int { return len(m.engine.pooling) * m.engine.config.Width }

// Fingerprint changes with the weights or the config, and not with where they came from.
func (m *Model) Fingerprint() string { return m.engine.fingerprint }

// Prompts returns the prefixes that the model expects before a document and before a query.
func (m *Model) Prompts() (document, query string) {
	return m.engine.documentPrompt, m.engine.queryPrompt
}

// Close releases the reference. It is safe to call twice.
func (m *Model) Close() error {
	m.release()
	return nil
}
