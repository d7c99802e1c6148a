// Package embedding splits texts into chunks and gets their vectors from a model, in as
// few calls as it can.
package embedding

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"vecsink/connector"
	"vecsink/internal/embedding/internal/vectorcache"
)

// The names of what an embedder counts in its host's meters.
const (
	CallsCounter = "embedding_calls"
	TextsCounter = "embedding_texts"
	SavedCounter = "embedding_texts_saved"
)

// An Embedder is one model with a connector's settings. Once it is open it may be used
// from several goroutines.
type Embedder struct {
	config   connector.Config
	provider provider

	model   model
	chunker chunker
	// modelHash starts the hash of every chunk.
	modelHash  string
	cache      *vectorcache.Cache
	caller     *caller
	dimensions atomic.Int64
	prepaid    atomic.Pointer[string] // the hash of a chunk that Measure has embedded, and Embed not yet seen

	mu      sync.Mutex
	flights map[string]*flight // by hash
}

// A Chunk is a text that the model takes whole.
type Chunk struct {
	Text string
	// Hash is equal for chunks that get the same vector.
	Hash   string
	Vector []float32
	// Err is a [connector.BadRecord] error if the model refuses this text.
	Err error
}

// A flight is a text that is being embedded. Its fields are set before done is closed.
type flight struct {
	Chunk
	done chan struct{}
}

func newEmbedder(config connector.Config, p provider) *Embedder {
	return &Embedder{config: config, provider: p, flights: map[string]*flight{}}
}

// Open makes the model ready, and embeds nothing. It is called again after a transient error.
func (e *Embedder) Open(ctx context.Context) error {
	m, err := e.provider.open(ctx)
	if err != nil {
		return err
	}
	config, host := e.config, e.config.Host
	m.documentPrefix, m.queryPrefix = e.prefix(documentPrefixKey, m.documentPrefix), e.prefix(queryPrefixKey, m.queryPrefix)
	if asked := config.Int(dimensionsKey); asked > 0 && m.dimensions > 0 && asked != m.dimensions {
		return connector.Fatal.Mark(fmt.Errorf("the vectors of %s have %d dimensions; remove %s", m.name, m.dimensions, dimensionsKey))
	}
	e.chunker, err = newChunker(config, m)
	if err != nil {
		return connector.Fatal.Mark(err)
	}
	e.model, e.caller = m, newCaller(config, e.provider, m)
	e.dimensions.Store(int64(m.dimensions))
	e.modelHash = digest(modelHashBytes, "1", m.identity, config.String(versionKey), fmt.Sprint(config.Int(dimensionsKey)), m.documentPrefix)
	e.cache = vectorcache.New(vectorcache.Options{
		Name: digest(textHashBytes, host.Cluster, host.Connector, m.place), MaxBytes: int64(config.Int(cacheBytesKey)), ReadOnly: host.DryRun, Log: host.Log,
	})
	return nil
}

// Close is safe when Open failed or never ran.
func (e *Embedder) Close() error { return e.provider.close() }

func (e *Embedder) prefix(key, known string) string {
	switch given := e.config.String(key); given {
	case "":
		return known
	case noPrefix:
		return ""
	default:
		return given + " " // a config's values are trimmed
	}
}

func newChunker(config connector.Config, m model) (chunker, error) {
	const ofUnknownModels, mostByDefault = 512, 1200
	c := chunker{count: m.count, size: config.Int(chunkSizeKey), borders: strategies[config.String(chunkStrategyKey)]}
	switch {
	case m.maxTokens == 0:
		c.size = cmp.Or(c.size, ofUnknownModels)
	case c.borders == nil:
		c.size = min(cmp.Or(c.size, maxChunkSize), m.maxTokens-m.count(m.documentPrefix))
	default:
		c.size = min(cmp.Or(c.size, mostByDefault), m.maxTokens-m.count(m.documentPrefix))
	}
	if c.size < minChunkSize {
		return c, fmt.Errorf("%s leaves no room for text in the %d tokens that %s takes", documentPrefixKey, m.maxTokens, m.name)
	}
	c.overlap = c.size / 10
	if config.Has(chunkOverlapKey) {
		c.overlap = min(config.Int(chunkOverlapKey), c.size/2)
	}
	return c, nil
}

// Stores hold these hashes, so neither their lengths nor what goes into them may change.
const modelHashBytes, textHashBytes = 8, 16

func digest(bytes int, parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:bytes])
}

// Model returns the model's name.
func (e *Embedder) Model() string { return e.model.name }

// Dimensions returns the length of the model's vectors, or 0 while none has been seen.
func (e *Embedder) Dimensions() int { return int(e.dimensions.Load()) }

// Split returns a text's chunks, which a blank one has none of. Its errors are a [connector.BadRecord]'s.
func (e *Embedder) Split(text string) ([]*Chunk, error) {
	texts, err := e.chunker.split(strings.ToValidUTF8(text, "\uFFFD"))
	chunks := make([]*Chunk, len(texts))
	for i, text := range texts {
		chunks[i] = &Chunk{Text: text, Hash: e.modelHash + digest(textHashBytes, text)}
	}
	return chunks, connector.BadRecord.Mark(err)
}

// Recall fills in the vectors that the cache has.
func (e *Embedder) Recall(chunks []*Chunk) {
	chunks = Lacking(chunks)
	hashes := make([]string, len(chunks))
	for i, chunk := range chunks {
		hashes[i] = chunk.Hash
	}
	for i, vector := range e.cache.Get(hashes) {
		if e.fits(vector) {
			chunks[i].Vector = vector
		}
	}
}

// Reuse fills in the vectors that a store has, by hash. It keeps the store's others in the
// cache: they are about to be overwritten, and in a replay their texts come again.
func (e *Embedder) Reuse(chunks []*Chunk, stored map[string][]float32) {
	spare := map[string][]float32{}
	for hash, vector := range stored {
		if strings.HasPrefix(hash, e.modelHash) && e.fits(vector) {
			spare[hash] = vector
		}
	}
	for _, chunk := range Lacking(chunks) {
		chunk.Vector = spare[chunk.Hash]
	}
	for _, chunk := range chunks {
		delete(spare, chunk.Hash)
	}
	maps.DeleteFunc(spare, func(hash string, _ []float32) bool { return e.cache.Recent(hash) != nil })
	e.cache.Put(spare)
}

// fits reports whether the vector is as long as the model's others. The first one sets the length.
func (e *Embedder) fits(vector []float32) bool {
	e.dimensions.CompareAndSwap(0, int64(len(vector)))
	return len(vector) > 0 && len(vector) == e.Dimensions()
}

// Lacking returns the chunks that have no vector yet.
func Lacking(chunks []*Chunk) []*Chunk {
	return slices.DeleteFunc(slices.Clone(chunks), func(c *Chunk) bool { return c.Vector != nil })
}

// Embed gives each chunk that lacks a vector one, or an Err. After an error, the vectors
// that were made are in the cache for the next attempt.
func (e *Embedder) Embed(ctx context.Context, chunks []*Chunk) error {
	return e.embedAndCount(ctx, chunks, 0)
}

// EmbedLong is Embed for the many chunks of long texts. It leaves room for a request of others.
func (e *Embedder) EmbedLong(ctx context.Context, chunks []*Chunk) error {
	return e.embedAndCount(ctx, chunks, 1)
}

func (e *Embedder) embedAndCount(ctx context.Context, chunks []*Chunk, spare int) error {
	paid, err := e.embed(ctx, chunks, spare)
	if err != nil {
		return err
	}
	if hash := e.prepaid.Load(); hash != nil && paid < len(chunks) &&
		slices.ContainsFunc(chunks, func(c *Chunk) bool { return c.Hash == *hash }) && e.prepaid.CompareAndSwap(hash, nil) {
		paid++
	}
	e.config.Host.Meters.Counter(SavedCounter).Add(int64(len(chunks) - paid))
	return nil
}

// Measure learns the dimensions from a chunk that will be needed anyway.
func (e *Embedder) Measure(ctx context.Context, chunk *Chunk) error {
	if _, err := e.embed(ctx, []*Chunk{chunk}, 0); err != nil {
		return err
	}
	e.prepaid.Store(&chunk.Hash)
	return chunk.Err
}

func (e *Embedder) embed(ctx context.Context, chunks []*Chunk, spare int) (paid int, err error) {
	lacking := Lacking(chunks)
	flights, own := e.board(lacking)
	texts := make([]string, len(own))
	for i, f := range own {
		texts[i] = e.model.documentPrefix + f.Text
	}
	err = e.caller.embed(ctx, texts, spare, func(from int, results []result) error {
		made := map[string][]float32{}
		for i, r := range results {
			f := own[from+i]
			if r.err == nil {
				if err := e.check(r.vector); err != nil {
					return err
				}
				made[f.Hash] = r.vector
			}
			f.Vector, f.Err = r.vector, r.err
		}
		e.cache.Put(made)
		return nil
	})
	e.land(own, err)
	if err != nil {
		return 0, err
	}
	for i, chunk := range lacking {
		select {
		case <-flights[i].done:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
		chunk.Vector, chunk.Err = flights[i].Vector, flights[i].Err
		if chunk.Err != nil && connector.ClassOf(chunk.Err, connector.Transient) != connector.BadRecord {
			return 0, chunk.Err
		}
	}
	return len(own), nil
}

// board returns each chunk's flight, and those of them that are the caller's to make.
func (e *Embedder) board(chunks []*Chunk) (flights, own []*flight) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, chunk := range chunks {
		f := e.flights[chunk.Hash]
		if f == nil {
			f = &flight{Chunk: *chunk, done: make(chan struct{})}
			f.Vector = e.cache.Recent(chunk.Hash)
			if f.Vector != nil { // it has just landed
				close(f.done)
			} else {
				e.flights[chunk.Hash], own = f, append(own, f)
			}
		}
		flights = append(flights, f)
	}
	return flights, own
}

// land ends the flights, with err for those that have no outcome.
func (e *Embedder) land(flights []*flight, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, f := range flights {
		if f.Vector == nil && f.Err == nil {
			f.Err = err
		}
		delete(e.flights, f.Hash)
		close(f.done)
	}
}

func (e *Embedder) check(vector []float32) error {
	switch asked := e.config.Int(dimensionsKey); {
	case asked > 0 && len(vector) != asked:
		return connector.Fatal.Mark(fmt.Errorf("%s gave %d dimensions, not the %d of %s; remove that key", e.model.name, len(vector), asked, dimensionsKey))
	case !e.fits(vector):
		return connector.Fatal.Mark(fmt.Errorf("%s now gives %d dimensions, and gave %d before; if it is another model, write to a new collection and change %s",
			e.model.name, len(vector), e.Dimensions(), versionKey))
	default:
		return nil
	}
}

// Query returns the vector to search by. A query of several chunks gets their mean.
func (e *Embedder) Query(ctx context.Context, text string) ([]float32, error) {
	split := e.chunker
	split.overlap, split.borders = 0, prose
	texts, err := split.split(strings.ToValidUTF8(text, "\uFFFD"))
	if err != nil || len(texts) == 0 {
		return nil, connector.BadRecord.Mark(cmp.Or(err, errors.New("the query is empty")))
	}
	for i := range texts {
		texts[i] = e.model.queryPrefix + texts[i]
	}
	all := make([]result, len(texts))
	if err := e.caller.embed(ctx, texts, 0, func(from int, results []result) error {
		copy(all[from:], results)
		return nil
	}); err != nil {
		return nil, err
	}
	r, err := mean(all, texts)
	return r.vector, cmp.Or(err, r.err)
}
