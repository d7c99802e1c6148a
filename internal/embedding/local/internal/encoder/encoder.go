// Package encoder runs a transformer of the BERT family over token IDs.
package encoder

import (
	"math"
	"slices"

	"vecsink/internal/embedding/local/internal/kernel"
)

// An Encoder is safe for concurrent use, with a Workspace for each goroutine.
type Encoder struct {
	config           Config
	words, positions kernel.Matrix
	norm             kernel.Norm
	layers           []layer
	// distanceBias has, for each head, what is added to the score of a key that is d tokens
	// after the query, at index config.Positions+d. It is nil for models that have none.
	distanceBias [][]float32
}

type layer struct {
	// project gives the queries, keys and values side by side.
	project, merge, expand, contract kernel.Linear
	attentionNorm, outputNorm        kernel.Norm
}

// blockRows is how many tokens go through a layer's linear parts at a time, so that
// their values stay in the processor's cache.
const blockRows = 64

// A Workspace holds buffers that Encode reuses between calls.
type Workspace struct {
	states, projected, attended, inner, update, keys, scores kernel.Matrix
	scratch                                                  kernel.Scratch
}

// resize makes m a matrix of zeros. It pads each row by a cache line, so that
// the values of a column do not all map to the same few cache sets.
func resize(m *kernel.Matrix, rows, columns int) {
	const cacheLine = 16
	m.Stride = columns + cacheLine
	m.Values = slices.Grow(m.Values[:0], rows*m.Stride)[:rows*m.Stride]
	clear(m.Values)
}

// Encode returns a row for each token of texts, in order, valid until w is used again.
// Texts are packed end to end without padding, so their lengths may differ, and a text's
// rows do not depend on the others. Each has from 1 to Config.MaxLength tokens.
func (e *Encoder) Encode(w *Workspace, texts [][]int32) kernel.Matrix {
	width, tokens, longest := e.config.Width, 0, 0
	for _, ids := range texts {
		tokens, longest = tokens+len(ids), max(longest, len(ids))
	}
	rows := kernel.RoundUp(tokens, kernel.TileRows)
	resize(&w.states, rows, width)
	// The last tile of a text's attention may reach past the last row.
	resize(&w.projected, rows+kernel.TileRows, 3*width)
	resize(&w.attended, rows+kernel.TileRows, width)
	resize(&w.inner, blockRows, e.config.InnerWidth)
	resize(&w.update, blockRows, width)
	resize(&w.keys, width/e.config.Heads, kernel.RoundUp(longest, kernel.TileColumns))
	resize(&w.scores, kernel.TileRows, kernel.RoundUp(longest, kernel.TileColumns))

	e.lookUp(w.states, texts)
	for _, l := range e.layers {
		for row := 0; row < rows; row += blockRows {
			l.project.Apply(w.projected.At(row, 0), w.states.At(row, 0), min(blockRows, rows-row), &w.scratch)
		}
		first := 0
		for _, ids := range texts {
			for head := range e.config.Heads {
				e.attend(w, head, first, len(ids))
			}
			first += len(ids)
		}
		for row := 0; row < rows; row += blockRows {
			e.feedForward(w, &l, row, min(blockRows, rows-row))
		}
	}
	return w.states
}

func (e *Encoder) lookUp(states kernel.Matrix, texts [][]int32) {
	width, row := e.config.Width, 0
	for _, ids := range texts {
		next := e.config.firstPosition()
		for _, id := range ids {
			position := next
			if e.config.family.skipsPadding && id == e.config.Padding {
				position = int(id)
			} else {
				next++
			}
			state := states.Row(row, width)
			copy(state, e.words.Row(int(id), width))
			e.norm.Apply(state, e.positions.Row(position, width))
			row++
		}
	}
}

// attend runs one head over the text whose rows start at first. It also overwrites up
// to a tile of the rows that follow, so texts are taken in order.
func (e *Encoder) attend(w *Workspace, head, first, length int) {
	width := e.config.Width
	size := width / e.config.Heads
	queries := w.projected.At(first, head*size)
	keys, values := queries.At(0, width), queries.At(0, 2*width)
	attended := w.attended.At(first, head*size)
	for token := range length {
		column := w.keys.Values[token:]
		for i, value := range keys.Row(token, size) {
			column[i*w.keys.Stride] = value
		}
	}

	padded := kernel.RoundUp(length, kernel.TileColumns)
	masked := float32(math.Inf(-1))
	for row := 0; row < length; row += kernel.TileRows {
		for column := 0; column < padded; column += kernel.TileColumns {
			kernel.MultiplyTile(w.scores.At(0, column), queries.At(row, 0), w.keys.At(0, column), size)
		}
		for i := range min(kernel.TileRows, length-row) {
			scores := w.scores.Row(i, padded)
			if e.distanceBias != nil {
				kernel.Add(scores, e.distanceBias[head][e.config.Positions-row-i:])
			}
			for j := length; j < padded; j++ {
				scores[j] = masked
			}
			kernel.Softmax(scores)
		}
		for column := 0; column < size; column += kernel.TileColumns {
			kernel.MultiplyTile(attended.At(row, column), w.scores, values.At(0, column), length)
		}
	}
}

// feedForward takes a block of rows from the end of attention to the end of the layer.
func (e *Encoder) feedForward(w *Workspace, l *layer, first, rows int) {
	width, states := e.config.Width, w.states.At(first, 0)
	l.merge.Apply(w.update, w.attended.At(first, 0), rows, &w.scratch)
	for row := range rows {
		l.attentionNorm.Apply(states.Row(row, width), w.update.Row(row, width))
	}
	l.expand.Apply(w.inner, states, rows, &w.scratch)
	for row := range rows {
		kernel.GELU(w.inner.Row(row, e.config.InnerWidth))
	}
	l.contract.Apply(w.update, w.inner, rows, &w.scratch)
	for row := range rows {
		l.outputNorm.Apply(states.Row(row, width), w.update.Row(row, width))
	}
}
