package caller

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"vecsink/connector"
	"vecsink/internal/embedding/chunker"
	"vecsink/internal/embedding/provider"
)

// canary is a text that any working service accepts. Sending it tells a bad text from a broken service.
const canary = "test"

// embedBatch embeds texts that start at index from. It halves a rejected request until the parts
// are accepted or a single text is to blame. It reports whether the first request was accepted.
func (c *Caller) embedBatch(ctx context.Context, texts []string, from int, deliver DeliverFunc) (accepted bool, err error) {
	if limit := c.batchSize.get(); len(texts) > limit { // The limit has been lowered since the batch was formed.
		for at := 0; at < len(texts) && err == nil; at += limit {
			_, err = c.embedBatch(ctx, texts[at:min(at+limit, len(texts))], from+at, deliver)
		}
		return false, err
	}
	vectors, err := c.request(ctx, texts...)
	if err == nil {
		c.failures.forget(texts...)
		results := make([]Result, len(vectors))
		for i, vector := range vectors {
			results[i] = resultOf(vector)
		}
		return true, deliver(from, results)
	}
	if quota, ok := errors.AsType[provider.QuotaError](err); ok {
		if len(texts) == 1 {
			return false, fmt.Errorf("one chunk is more than the account's quota allows in a minute; raise the quota, or lower %s: %w", chunker.SizeKey, err)
		}
		// Aim at half of the quota. A request for all of it would need a minute without any other.
		c.batchSize.lower(max(1, int(float64(len(texts))*quota.Fraction/2)))
		_, err = c.embedBatch(ctx, texts, from, deliver)
		return false, err
	}
	if !isRejected(err) {
		poisoned := c.mayBePoisoned(ctx, texts, err)
		if !poisoned {
			return false, err
		}
	}
	if len(texts) > 1 {
		return false, c.bisect(ctx, texts, from, deliver, err)
	}
	var result Result
	if rejection, ok := errors.AsType[provider.RejectedError](err); ok {
		result, err = c.embedRejected(ctx, texts[0], rejection)
	} else {
		result, err = c.testForPoison(ctx, texts[0])
	}
	if err != nil {
		return false, err
	}
	return false, deliver(from, []Result{result})
}

// bisect embeds the two halves of a request that failed with cause.
func (c *Caller) bisect(ctx context.Context, texts []string, from int, deliver DeliverFunc, cause error) error {
	half := (len(texts) + 1) / 2
	firstAccepted, err := c.embedBatch(ctx, texts[:half], from, deliver)
	if err != nil {
		return err
	}
	secondAccepted, err := c.embedBatch(ctx, texts[half:], from+half, deliver)
	if firstAccepted && secondAccepted && isRejected(cause) { // No text was to blame, so the size was.
		c.batchSize.lower(half)
	}
	return err
}

// embedRejected handles a text that was rejected in a request of its own. A text that is too long
// is embedded in halves and gets their mean vector. It stays one chunk, so that a document's
// chunks never depend on what a service answered.
func (c *Caller) embedRejected(ctx context.Context, text string, rejection provider.RejectedError) (Result, error) {
	const minBytesToHalve = 32
	prefix := c.prefixOf(text)
	first, second := chunker.Halve(text[len(prefix):])
	first, second = strings.TrimSpace(first), strings.TrimSpace(second)
	if !rejection.TooLong || len(text)-len(prefix) < minBytesToHalve || first == "" || second == "" {
		return c.confirmRejection(ctx, text)
	}
	halves, results := []string{prefix + first, prefix + second}, make([]Result, 2)
	for i := range halves {
		_, err := c.embedBatch(ctx, halves[i:i+1], i, collectInto(results))
		if err != nil || results[i].Err != nil {
			return results[i], err
		}
	}
	c.warnTooLong.Do(func() {
		c.host.Log.Warn("a chunk was too long for the model, so its vector is the mean of its parts'; a lower "+chunker.SizeKey+" gives better search results", "cause", rejection.Err)
	})
	return mean(results, halves)
}

// prefixOf returns the model's prefix with which the text starts, or "".
func (c *Caller) prefixOf(text string) string {
	for _, prefix := range []string{c.model.QueryPrefix, c.model.DocumentPrefix} {
		if prefix != "" && strings.HasPrefix(text, prefix) {
			return prefix
		}
	}
	return ""
}

// confirmRejection makes a text a bad record only if it is rejected again just after the canary
// was accepted. Services use the same status for their own faults and for wrong settings.
func (c *Caller) confirmRejection(ctx context.Context, text string) (Result, error) {
	_, err := c.request(ctx, canary)
	if isRejected(err) {
		return Result{}, fmt.Errorf("the embedding service refuses every text; check %s and %s: %w", provider.ModelKey, provider.DimensionsKey, err)
	}
	if err != nil {
		return Result{}, err
	}
	vectors, err := c.request(ctx, text)
	switch {
	case err == nil:
		return resultOf(vectors[0]), nil
	case isRejected(err), isServerError(err) && c.failures.isPoison(text):
		return Result{Err: connector.BadRecord.Mark(fmt.Errorf("the model refuses the text: %w", err))}, nil
	default:
		return Result{}, err
	}
}

func isRejected(err error) bool {
	_, is := errors.AsType[provider.RejectedError](err)
	return is
}

func isOverQuota(err error) bool {
	_, is := errors.AsType[provider.QuotaError](err)
	return is
}

func isServerError(err error) bool {
	_, is := errors.AsType[provider.ServerError](err)
	return is
}
