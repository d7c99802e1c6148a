// Package caller turns any number of texts into requests that a provider accepts.
//
// It keeps to the limits on a request's size and on concurrency, honours Retry-After, and
// bisects a failing request to find the text that is to blame. It does not wait and retry:
// a transient error goes to the task, which backs off and repeats the write.
package caller

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"vecsink/connector"
	"vecsink/internal/embedding/provider"
	"vecsink/record"
)

// The names of the counters that a Caller keeps.
const (
	CallsCounter = "embedding_calls"
	TextsCounter = "embedding_texts"
)

// A Caller makes one task's requests to a provider. It is safe for concurrent use.
type Caller struct {
	provider provider.Provider
	model    provider.Model
	host     *connector.Host

	slots     chan struct{} // a semaphore for the requests in flight
	batchSize batchSizeLimit
	maxTokens int // in a request
	pause     pause
	failures  textFailures

	calls, texts *atomic.Int64
	warnTooLong  sync.Once
}

// A Result is a text's vector, or the reason why that one text has none.
type Result struct {
	Vector []float32
	Err    error
}

// A DeliverFunc receives the results of consecutive texts, starting at index from.
// Calls may overlap.
type DeliverFunc func(from int, results []Result) error

// New returns a caller for an open provider and the values of [Keys].
func New(config connector.Config, p provider.Provider, model provider.Model) *Caller {
	return &Caller{
		provider: p, model: model, host: config.Host,
		slots:     make(chan struct{}, config.Int(ConcurrencyKey)),
		batchSize: batchSizeLimit{configured: cmp.Or(config.Int(BatchSizeKey), model.BatchSize)},
		maxTokens: config.Int(BatchTokensKey),
		calls:     config.Host.Meters.Counter(CallsCounter),
		texts:     config.Host.Meters.Counter(TextsCounter),
	}
}

// Priority says how much of the allowed concurrency one call of [Caller.Embed] may use.
type Priority int

const (
	// Normal may use every request slot.
	Normal Priority = iota
	// Low leaves one slot to other calls, unless there is only one. It is for long texts,
	// whose many chunks would otherwise make short texts wait.
	Low
)

// Embed embeds the texts in concurrent requests, and delivers results as they arrive. After
// an error it starts no new request. Those in flight still deliver, because they are paid for.
func (c *Caller) Embed(ctx context.Context, texts []string, priority Priority, deliver DeliverFunc) error {
	concurrency := cap(c.slots)
	if priority == Low {
		concurrency = max(1, concurrency-1)
	}
	ownSlots := make(chan struct{}, concurrency)
	var requests sync.WaitGroup
	var firstErr atomic.Pointer[error]
	fail := func(err error) {
		if err != nil {
			firstErr.CompareAndSwap(nil, &err)
		}
	}
	for next := 0; next < len(texts) && firstErr.Load() == nil; {
		ownSlots <- struct{}{} // This cannot outlast ctx, because the requests that hold the slots end with it.
		select {
		case c.slots <- struct{}{}:
		case <-ctx.Done():
			fail(fmt.Errorf("waiting for the embedding model: %w", ctx.Err()))
			continue
		}
		from, to := next, next+c.nextBatchSize(texts[next:])
		next = to
		requests.Go(func() {
			defer func() {
				if cause := recover(); cause != nil { // A panic must fail one task, not the worker.
					fail(connector.Fatal.Mark(fmt.Errorf("panic: %v\n%s", cause, debug.Stack())))
				}
				<-c.slots
				<-ownSlots
			}()
			if firstErr.Load() == nil {
				_, err := c.embedBatch(ctx, texts[from:to], from, deliver)
				fail(err)
			}
		})
	}
	requests.Wait()
	if err := firstErr.Load(); err != nil {
		return *err
	}
	return nil
}

// request makes one call to the provider, unless the service has asked for a pause that still lasts.
func (c *Caller) request(ctx context.Context, texts ...string) ([][]float32, error) {
	if err := c.pause.check(); err != nil {
		return nil, err
	}
	c.calls.Add(1)
	vectors, err := c.provider.Embed(ctx, texts)
	if err != nil {
		c.pause.observe(err)
		return nil, err
	}
	if len(vectors) != len(texts) || slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 }) {
		return nil, fmt.Errorf("the embedding service did not give a vector for each of %d texts; check %s, %s and %s",
			len(texts), provider.NameKey, provider.URLKey, provider.ModelKey)
	}
	c.texts.Add(int64(len(texts)))
	return vectors, nil
}

// resultOf makes a vector with NaN or infinity in it a bad record.
func resultOf(vector []float32) Result {
	if _, err := record.Float32s(vector).Vector(); err != nil {
		return Result{Err: connector.BadRecord.Mark(fmt.Errorf("in the model's vector for the text, %w", err))}
	}
	return Result{Vector: vector}
}
