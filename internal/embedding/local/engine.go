package local

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"vecsink/internal/embedding/local/internal/encoder"
)

// An engine is a loaded model. It holds only memory, so it needs no closing.
type engine struct {
	description
	encoder    *encoder.Encoder
	queue      queue
	workspaces sync.Pool
}

func newEngine(d description, weights *io.SectionReader) (*engine, error) {
	loaded, err := encoder.Load(d.config, weights, weights.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", weightsFile, err)
	}
	e := &engine{description: d, encoder: loaded}
	e.queue.maxWorkers, e.queue.embed = runtime.GOMAXPROCS(0), e.embed
	e.workspaces.New = func() any { return new(encoder.Workspace) }
	return e, nil
}

// tokenize returns the model's input, and the number of its tokens that are not special tokens.
func (d *description) tokenize(text string) (ids []int32, count int) {
	// Python's strip also removes the four ASCII separator characters.
	text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f })
	if d.lowercase {
		text = cases.Lower(language.Und).String(text)
	}
	const bytesPerToken = 4
	ids = append(make([]int32, 0, min(len(text)/bytesPerToken, d.maxTokens)+8), d.tokenizer.Before...)
	ids = d.tokenizer.AppendIDs(ids, text)
	count = len(ids) - len(d.tokenizer.Before)
	return append(ids, d.tokenizer.After...), count
}

// embed runs one batch on the calling goroutine.
func (e *engine) embed(texts [][]int32) [][]float32 {
	workspace := e.workspaces.Get().(*encoder.Workspace)
	defer e.workspaces.Put(workspace)
	states := e.encoder.Encode(workspace, texts)
	width, first := e.config.Width, 0
	vectors := make([][]float32, len(texts))
	for i, ids := range texts {
		vectors[i] = make([]float32, len(e.pooling)*width)
		for j, pool := range e.pooling {
			pool(vectors[i][j*width:][:width], states.At(first, 0), len(ids))
		}
		if e.normalize {
			normalize(vectors[i])
		}
		first += len(ids)
	}
	return vectors
}
