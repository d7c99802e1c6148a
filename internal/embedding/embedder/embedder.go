// Package embedder splits a text into chunks and gets their vectors, paying for as few as it can.
//
// A chunk is known by its hash. Its vector comes from the cache, from the store, from a
// request that is already in flight, or else from the provider.
package embedder

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"vecsink/connector"
	"vecsink/internal/embedding/caller"
	"vecsink/internal/embedding/chunker"
	"vecsink/internal/embedding/provider"
	"vecsink/internal/embedding/vectorcache"
)

// SavedCounter is the name of the counter of chunks whose vectors needed no request.
const SavedCounter = "embedding_texts_saved"

// An Embedder is one model with a connector's settings. Once it is open, it is safe for concurrent use.
type Embedder struct {
	config   connector.Config
	provider provider.Provider

	// Open sets these.
	model     provider.Model
	modelHash string // the start of every chunk's hash
	chunker   chunker.Chunker
	cache     *vectorcache.Cache
	caller    *caller.Caller

	flights    singleflight
	dimensions atomic.Int64
	// prepaid is the hash of the chunk that LearnDimensions embedded, until Embed sees that
	// chunk. Embed then finds its vector in the cache, but must not count it as saved.
	prepaid atomic.Pointer[string]
}

// A Chunk is a text that is short enough for the model.
type Chunk struct {
	Text string
	// Hash is equal for chunks that get the same vector.
	Hash   string
	Vector []float32
	// Err is a [connector.BadRecord] error if the model rejects this text.
	Err error
}

// New returns an embedder for the values of [Keys]. It does no I/O.
func New(config connector.Config) (*Embedder, error) {
	p, err := provider.New(config)
	err = errors.Join(err, chunker.Validate(config))
	if err != nil {
		return nil, err
	}
	return &Embedder{config: config, provider: p}, nil
}

// Open makes the model ready without embedding anything. It is called again after a transient error.
func (e *Embedder) Open(ctx context.Context) error {
	config, host := e.config, e.config.Host
	model, err := e.provider.Open(ctx)
	if err != nil {
		return err
	}
	model, err = model.WithConfig(config)
	if err != nil {
		return connector.Fatal.Mark(err)
	}
	textLimit := 0
	if model.MaxTokens > 0 {
		textLimit = model.MaxTokens - model.CountTokens(model.DocumentPrefix)
		if textLimit < chunker.MinSize {
			return connector.Fatal.Mark(fmt.Errorf("%s leaves no room for text in the %d tokens that %s takes", provider.DocumentPrefixKey, model.MaxTokens, model.Name))
		}
	}
	e.model = model
	e.modelHash = digest(modelHashBytes, "1", model.Identity, config.String(provider.VersionKey), fmt.Sprint(config.Int(provider.DimensionsKey)), model.DocumentPrefix)
	e.chunker = chunker.New(config, model.CountTokens, textLimit)
	e.caller = caller.New(config, e.provider, model)
	e.cache = vectorcache.New(vectorcache.Options{
		Name: digest(textHashBytes, host.Cluster, host.Connector, model.Address), MaxBytes: int64(config.Int(cacheBytesKey)), ReadOnly: host.DryRun, Log: host.Log,
	})
	e.dimensions.Store(int64(model.Dimensions))
	return nil
}

// Close is safe when Open failed or never ran.
func (e *Embedder) Close() error { return e.provider.Close() }

// Stores hold these hashes, so neither their lengths nor their inputs may change.
const modelHashBytes, textHashBytes = 8, 16

func digest(bytes int, parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:bytes])
}

// Model returns the model's name.
func (e *Embedder) Model() string { return e.model.Name }

// Dimensions returns the length of the model's vectors, or 0 while it is unknown.
func (e *Embedder) Dimensions() int { return int(e.dimensions.Load()) }

// Split returns a text's chunks, without vectors. A blank text has none. Any error is a [connector.BadRecord].
func (e *Embedder) Split(text string) ([]*Chunk, error) {
	texts, err := e.chunker.Split(strings.ToValidUTF8(text, "\uFFFD"))
	chunks := make([]*Chunk, len(texts))
	for i, text := range texts {
		chunks[i] = &Chunk{Text: text, Hash: e.modelHash + digest(textHashBytes, text)}
	}
	return chunks, connector.BadRecord.Mark(err)
}

// WithoutVector returns the chunks that have no vector yet.
func WithoutVector(chunks []*Chunk) []*Chunk {
	return slices.DeleteFunc(slices.Clone(chunks), func(c *Chunk) bool { return c.Vector != nil })
}

// FillFromCache gives the chunks the vectors that the cache has for them.
func (e *Embedder) FillFromCache(chunks []*Chunk) {
	chunks = WithoutVector(chunks)
	hashes := make([]string, len(chunks))
	for i, chunk := range chunks {
		hashes[i] = chunk.Hash
	}
	for i, vector := range e.cache.Get(hashes) {
		e.noteDimensions(vector)
		if e.hasModelLength(vector) {
			chunks[i].Vector = vector
		}
	}
}

// FillFromStore gives the chunks the vectors that were read from the store, which are keyed by hash.
// It caches the rest: they are about to be overwritten, and a replay would need them again.
func (e *Embedder) FillFromStore(chunks []*Chunk, stored map[string][]float32) {
	usable := map[string][]float32{}
	for hash, vector := range stored {
		if !strings.HasPrefix(hash, e.modelHash) {
			continue
		}
		e.noteDimensions(vector)
		if e.hasModelLength(vector) {
			usable[hash] = vector
		}
	}
	for _, chunk := range WithoutVector(chunks) {
		chunk.Vector = usable[chunk.Hash]
	}
	for _, chunk := range chunks {
		delete(usable, chunk.Hash)
	}
	maps.DeleteFunc(usable, func(hash string, _ []float32) bool { return e.cache.InMemory(hash) != nil })
	e.cache.Put(usable)
}

// noteDimensions takes the model's dimensions from the first of its vectors that is seen.
func (e *Embedder) noteDimensions(vector []float32) {
	e.dimensions.CompareAndSwap(0, int64(len(vector)))
}

func (e *Embedder) hasModelLength(vector []float32) bool {
	return len(vector) > 0 && len(vector) == e.Dimensions()
}

// Embed gives each chunk that has no vector either one or an Err. After an error, the vectors
// that were made are in the cache for the next attempt.
func (e *Embedder) Embed(ctx context.Context, chunks []*Chunk, priority caller.Priority) error {
	paid, err := e.embed(ctx, chunks, priority)
	if err != nil {
		return err
	}
	if paid < len(chunks) {
		paid += e.takePrepaid(chunks)
	}
	e.config.Host.Meters.Counter(SavedCounter).Add(int64(len(chunks) - paid))
	return nil
}

// LearnDimensions embeds one chunk to find the length of the model's vectors.
// The vector is cached, so a chunk that is needed anyway costs nothing extra.
func (e *Embedder) LearnDimensions(ctx context.Context, chunk *Chunk) error {
	if _, err := e.embed(ctx, []*Chunk{chunk}, caller.Normal); err != nil {
		return err
	}
	e.prepaid.Store(&chunk.Hash)
	return chunk.Err
}

// takePrepaid returns 1 the first time that the prepaid chunk is among the chunks, and otherwise 0.
func (e *Embedder) takePrepaid(chunks []*Chunk) int {
	hash := e.prepaid.Load()
	if hash == nil || !slices.ContainsFunc(chunks, func(c *Chunk) bool { return c.Hash == *hash }) {
		return 0
	}
	taken := e.prepaid.CompareAndSwap(hash, nil)
	if !taken {
		return 0
	}
	return 1
}

// embed returns the number of texts that this call sent to the provider.
func (e *Embedder) embed(ctx context.Context, chunks []*Chunk, priority caller.Priority) (paid int, err error) {
	chunks = WithoutVector(chunks)
	flights, own := e.flights.join(chunks, e.cache)
	err = e.request(ctx, own, priority)
	e.flights.finish(own, err)
	if err != nil {
		return 0, err
	}
	for i, chunk := range chunks {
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

// request sends the flights' texts to the provider, and caches each vector as it arrives.
func (e *Embedder) request(ctx context.Context, flights []*flight, priority caller.Priority) error {
	texts := make([]string, len(flights))
	for i, f := range flights {
		texts[i] = e.model.DocumentPrefix + f.Text
	}
	return e.caller.Embed(ctx, texts, priority, func(from int, results []caller.Result) error {
		vectors := map[string][]float32{}
		for i, result := range results {
			f := flights[from+i]
			if result.Err == nil {
				if err := e.checkLength(result.Vector); err != nil {
					return err
				}
				vectors[f.Hash] = result.Vector
			}
			f.Vector, f.Err = result.Vector, result.Err
		}
		e.cache.Put(vectors)
		return nil
	})
}

// checkLength fails the task if a new vector has another length than was asked for, or than earlier ones had.
func (e *Embedder) checkLength(vector []float32) error {
	if asked := e.config.Int(provider.DimensionsKey); asked > 0 && len(vector) != asked {
		return connector.Fatal.Mark(fmt.Errorf("%s gave %d dimensions, not the %d of %s; remove that key", e.model.Name, len(vector), asked, provider.DimensionsKey))
	}
	e.noteDimensions(vector)
	if !e.hasModelLength(vector) {
		return connector.Fatal.Mark(fmt.Errorf("%s now gives %d dimensions, and gave %d before; if it is another model, write to a new collection and change %s",
			e.model.Name, len(vector), e.Dimensions(), provider.VersionKey))
	}
	return nil
}

// EmbedQuery returns the vector to search by. A query that needs several chunks gets their mean.
func (e *Embedder) EmbedQuery(ctx context.Context, text string) ([]float32, error) {
	parts, err := e.chunker.ForQueries().Split(strings.ToValidUTF8(text, "\uFFFD"))
	if err != nil {
		return nil, connector.BadRecord.Mark(err)
	}
	if len(parts) == 0 {
		return nil, connector.BadRecord.Mark(errors.New("the query is empty"))
	}
	for i := range parts {
		parts[i] = e.model.QueryPrefix + parts[i]
	}
	return e.caller.EmbedMean(ctx, parts)
}
