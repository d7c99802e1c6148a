package caller

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"sync"

	"vecsink/connector"
	"vecsink/internal/embedding/provider"
)

// A poison text is one on which the service always fails with an internal error. Such errors
// are normally retried for ever, so without this file one text could stop its task.

const (
	// PoisonThreshold is the number of consecutive trials that a text must fail to be a bad record.
	// In each, the service accepts the canary and then fails on the text. A service that fails at
	// random does that ten times in a row about once in a million.
	PoisonThreshold = 10
	// trialsPerAttempt spreads the trials over several of the task's attempts, and so over its backoff.
	trialsPerAttempt = 2
)

// ErrMaybePoison is wrapped by the transient error for a text that may yet prove to be a bad record.
var ErrMaybePoison = errors.New("the embedding service fails on this text and takes others")

// mayBePoisoned reports whether a request's error may come from one of its texts: the service
// has had an internal error on them before, and it still accepts the canary.
func (c *Caller) mayBePoisoned(ctx context.Context, texts []string, err error) bool {
	if !isServerError(err) {
		return false
	}
	failedBefore := c.failures.track(texts)
	if !failedBefore {
		return false
	}
	return c.sendCanary(ctx, texts...) == nil
}

// sendCanary checks that the service works. If it fails on the canary too, the trials that the
// texts have failed prove nothing, and their counts start again.
func (c *Caller) sendCanary(ctx context.Context, texts ...string) error {
	_, err := c.request(ctx, canary)
	if isServerError(err) {
		c.failures.reset(texts)
	}
	return err
}

// testForPoison runs more trials of a text on which the service failed in a request of its own.
// Below [PoisonThreshold], a text that fails them gets a transient error.
func (c *Caller) testForPoison(ctx context.Context, text string) (Result, error) {
	var cause error
	for range trialsPerAttempt {
		if err := c.sendCanary(ctx, text); err != nil {
			return Result{}, err
		}
		vectors, err := c.request(ctx, text)
		if err == nil {
			c.failures.forget(text)
			return resultOf(vectors[0]), nil
		}
		if !isServerError(err) {
			return Result{}, err
		}
		c.failures.addFailedTrial(text)
		cause = err
	}
	if !c.failures.isPoison(text) {
		return Result{Err: connector.Transient.Mark(fmt.Errorf("%w: %w", ErrMaybePoison, cause))}, nil
	}
	// A service that is short of memory fails on every long text, and those are not bad records.
	// A canary of the same length tells whether the length is to blame.
	longCanary := strings.Repeat(canary+" ", len(text)/len(canary+" ")+1)
	_, err := c.request(ctx, longCanary)
	if err != nil && !isServerError(err) && !isRejected(err) {
		return Result{}, err
	}
	return c.embedRejected(ctx, text, provider.RejectedError{Err: cause, TooLong: err != nil})
}

// textFailures tracks the texts of requests that met an internal error, and counts the trials that each has failed.
type textFailures struct {
	mu     sync.Mutex
	trials map[uint64]int // by the text's hash
}

var hashSeed = maphash.MakeSeed()

func hashOf(text string) uint64 { return maphash.String(hashSeed, text) }

// track starts to track the texts, and reports whether any of them was tracked already.
func (f *textFailures) track(texts []string) (anyKnown bool) {
	const maxTracked = 100_000
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.trials == nil || len(f.trials) > maxTracked {
		f.trials = map[uint64]int{}
	}
	for _, text := range texts {
		hash := hashOf(text)
		if _, known := f.trials[hash]; known {
			anyKnown = true
		} else {
			f.trials[hash] = 0
		}
	}
	return anyKnown
}

// forget stops tracking texts that have been embedded.
func (f *textFailures) forget(texts ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := 0; i < len(texts) && len(f.trials) > 0; i++ {
		delete(f.trials, hashOf(texts[i]))
	}
}

func (f *textFailures) reset(texts []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, text := range texts {
		f.trials[hashOf(text)] = 0
	}
}

func (f *textFailures) addFailedTrial(text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.trials[hashOf(text)]++
}

func (f *textFailures) isPoison(text string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.trials[hashOf(text)] >= PoisonThreshold
}
