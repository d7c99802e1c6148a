package embedding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"vecsink/connector"
	"vecsink/record"
)

// A caller makes a provider's requests, within its limits.
type caller struct {
	provider     provider
	model        model
	host         *connector.Host
	slots        chan struct{}
	size, tokens int // of a request, as configured
	calls, texts *atomic.Int64
	warnTooLong  sync.Once
	suspects     suspects

	mu sync.Mutex
	// A smaller size that the service has shown that it needs, and until when that is believed.
	learntSize  int
	learntUntil time.Time
	// The refusal that asked for a pause, and its end.
	pause      error
	pauseUntil time.Time
}

// A result is a text's vector, or the reason why this text has none.
type result struct {
	vector []float32
	err    error
}

func newCaller(config connector.Config, p provider, m model) *caller {
	return &caller{
		provider: p, model: m, host: config.Host, slots: make(chan struct{}, config.Int(concurrencyKey)),
		size: cmp.Or(config.Int(batchSizeKey), m.batchSize), tokens: config.Int(batchTokensKey),
		calls: config.Host.Meters.Counter(CallsCounter), texts: config.Host.Meters.Counter(TextsCounter),
	}
}

// A delivery takes the results of the texts that start at an index. Several may run at once.
type delivery func(from int, results []result) error

// embed starts no request after an error, but lets those in flight deliver, as they are paid for.
// It leaves spare of the slots to other calls, unless that is all of them.
func (c *caller) embed(ctx context.Context, texts []string, spare int, deliver delivery) error {
	var requests sync.WaitGroup
	own := make(chan struct{}, max(1, cap(c.slots)-spare))
	var failure atomic.Pointer[error]
	fail := func(err error) {
		if err != nil {
			failure.CompareAndSwap(nil, &err)
		}
	}
	for next := 0; next < len(texts) && failure.Load() == nil; {
		own <- struct{}{} // a request that holds one ends with ctx
		select {
		case c.slots <- struct{}{}:
		case <-ctx.Done():
			fail(fmt.Errorf("waiting for the embedding model: %w", ctx.Err()))
			continue
		}
		from, to := next, next+c.fitting(texts[next:])
		next = to
		requests.Go(func() {
			defer func() {
				if cause := recover(); cause != nil { // which must fail one task, not the worker
					fail(connector.Fatal.Mark(fmt.Errorf("panic: %v\n%s", cause, debug.Stack())))
				}
				<-c.slots
				<-own
			}()
			if failure.Load() == nil {
				_, err := c.resolve(ctx, texts[from:to], from, deliver)
				fail(err)
			}
		})
	}
	requests.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// fitting returns how many of the texts go into the next request, which is at least one.
func (c *caller) fitting(texts []string) int {
	texts = texts[:min(len(texts), c.mostTexts())]
	bytes := 0
	for i, text := range texts {
		bytes += len(text)
		// Within the process a larger request gains nothing, and keeps its slot for seconds.
		const bytesPerCore = 16 << 10
		if c.model.place == "" && bytes > bytesPerCore*runtime.GOMAXPROCS(0) {
			return i + 1
		}
	}
	if c.model.place == "" || bytes <= c.tokens {
		return len(texts)
	}
	tokens := 0
	for i, text := range texts {
		tokens += c.model.count(text)
		if tokens > c.tokens {
			return max(i, 1)
		}
	}
	return len(texts)
}

func (c *caller) mostTexts() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.learntUntil) {
		return c.learntSize
	}
	return c.size
}

// learn lowers the size of requests for a while: the refusal may have been a passing fault.
func (c *caller) learn(size int) {
	const believeFor = 10 * time.Minute
	c.mu.Lock()
	defer c.mu.Unlock()
	if size < c.learntSize || time.Now().After(c.learntUntil) {
		c.learntSize, c.learntUntil = size, time.Now().Add(believeFor)
	}
}

// resolve halves a refused request until its parts are taken, or one text is to blame.
// It reports whether the texts were taken as they came.
func (c *caller) resolve(ctx context.Context, texts []string, from int, deliver delivery) (taken bool, err error) {
	split := c.mostTexts()
	if len(texts) > split {
		for at := 0; at < len(texts) && err == nil; at += split {
			_, err = c.resolve(ctx, texts[at:min(at+split, len(texts))], from+at, deliver)
		}
		return false, err
	}
	vectors, err := c.request(ctx, texts)
	if err == nil {
		c.suspects.clear(texts)
		results := make([]result, len(vectors))
		for i, vector := range vectors {
			results[i] = usable(vector)
		}
		return true, deliver(from, results)
	}
	if quota, over := errors.AsType[overQuota](err); over {
		if len(texts) == 1 {
			return false, fmt.Errorf("one chunk is more than the account's quota allows in a minute; raise the quota, or lower %s: %w", chunkSizeKey, err)
		}
		// Half of the quota, as a request for all of it must wait for a minute in which nothing else is asked.
		c.learn(max(1, int(float64(len(texts))*quota.share/2)))
		_, err = c.resolve(ctx, texts, from, deliver)
		return false, err
	}
	refused, wasRefused := errors.AsType[refusal](err)
	if !wasRefused && !c.mayBeATextsFault(ctx, texts, err) {
		return false, err
	}
	if len(texts) == 1 {
		var r result
		if wasRefused {
			r, err = c.rescue(ctx, texts[0], refused)
		} else {
			r, err = c.test(ctx, texts[0])
		}
		if err != nil {
			return false, err
		}
		return false, deliver(from, []result{r})
	}
	split = (len(texts) + 1) / 2
	first, err := c.resolve(ctx, texts[:split], from, deliver)
	if err != nil {
		return false, err
	}
	second, err := c.resolve(ctx, texts[split:], from+split, deliver)
	if first && second && wasRefused {
		c.learn(split)
	}
	return false, err
}

// rescue deals with a text that was refused alone. One that is too long is embedded in
// parts and gets their mean, so a document's chunks never depend on what a service answered.
func (c *caller) rescue(ctx context.Context, text string, refused refusal) (result, error) {
	const shortest = 32
	prefix := ""
	for _, known := range []string{c.model.documentPrefix, c.model.queryPrefix} {
		if known != "" && strings.HasPrefix(text, known) {
			prefix = known
		}
	}
	first, second := halve(text[len(prefix):])
	first, second = strings.TrimSpace(first), strings.TrimSpace(second)
	if !refused.tooLong || len(text)-len(prefix) < shortest || first == "" || second == "" {
		return c.blame(ctx, text)
	}
	halves, results := []string{prefix + first, prefix + second}, make([]result, 2)
	for i := range halves {
		if _, err := c.resolve(ctx, halves[i:i+1], i, func(at int, own []result) error {
			results[at] = own[0]
			return nil
		}); err != nil || results[i].err != nil {
			return results[i], err
		}
	}
	c.warnTooLong.Do(func() {
		c.host.Log.Warn("a chunk was too long for the model, so its vector is the mean of its parts'; a lower "+chunkSizeKey+" gives better search results", "cause", refused.error)
	})
	return mean(results, halves)
}

// blame takes a text for a bad record only if it is refused again just after a harmless one
// was not. Services give their own faults, and a wrong setting, the same status.
func (c *caller) blame(ctx context.Context, text string) (result, error) {
	if _, err := c.request(ctx, []string{harmless}); isRefusal(err) {
		return result{}, fmt.Errorf("the embedding service refuses every text; check %s and %s: %w", modelKey, dimensionsKey, err)
	} else if err != nil {
		return result{}, err
	}
	switch vectors, err := c.request(ctx, []string{text}); {
	case err == nil:
		return usable(vectors[0]), nil
	case isRefusal(err), isCrash(err) && c.suspects.convicted(text):
		return result{err: connector.BadRecord.Mark(fmt.Errorf("the model refuses the text: %w", err))}, nil
	default:
		return result{}, err
	}
}

func isRefusal(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}

// request makes one call, unless the service has asked any lane for a pause that still lasts.
func (c *caller) request(ctx context.Context, texts []string) ([][]float32, error) {
	c.mu.Lock()
	pause, left := c.pause, time.Until(c.pauseUntil)
	c.mu.Unlock()
	if left > 0 {
		return nil, connector.After(left, pause)
	}
	c.calls.Add(1)
	vectors, err := c.provider.embed(ctx, texts)
	_, over := errors.AsType[overQuota](err)
	if wait := connector.WaitOf(err); wait > 0 && !isRefusal(err) && !over {
		c.mu.Lock()
		c.pause, c.pauseUntil = err, time.Now().Add(wait)
		c.mu.Unlock()
	}
	switch {
	case err != nil:
		return nil, err
	case len(vectors) != len(texts) || slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 }):
		return nil, fmt.Errorf("the embedding service did not give a vector for each of %d texts; check %s, %s and %s", len(texts), providerKey, urlKey, modelKey)
	}
	c.texts.Add(int64(len(texts)))
	return vectors, nil
}

func usable(vector []float32) result {
	if _, err := record.Float32s(vector).Vector(); err != nil {
		return result{err: connector.BadRecord.Mark(fmt.Errorf("in the model's vector for the text, %w", err))}
	}
	return result{vector: vector}
}

// mean weighs each part by its text's length, and has the first one's length as a vector.
func mean(parts []result, texts []string) (result, error) {
	sum := make([]float32, len(parts[0].vector))
	for i, part := range parts {
		switch {
		case part.err != nil || len(parts) == 1:
			return part, nil
		case len(part.vector) != len(sum):
			return result{}, errors.New("the embedding service gave vectors of different lengths")
		}
		for at, x := range part.vector {
			sum[at] += x * float32(len(texts[i]))
		}
	}
	if length := norm(sum); length > 0 {
		scale := norm(parts[0].vector) / length
		for at := range sum {
			sum[at] *= scale
		}
	}
	return usable(sum), nil
}

func norm(vector []float32) float32 {
	var squares float64
	for _, x := range vector {
		squares += float64(x) * float64(x)
	}
	return float32(math.Sqrt(squares))
}
