// Package inspect looks at a connector from outside its tasks. It tries a config, lists and
// replays dead letters, and compares the store with the topics. Nothing it returns holds a secret.
package inspect

import (
	"context"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cenkalti/backoff/v5"

	"vecsink/connector"
	"vecsink/internal/pipeline"
	"vecsink/internal/worker"
	"vecsink/record"
)

// excerpt returns the start of a key or value, as text.
func excerpt(s *worker.Session, data []byte) string {
	const longestBinary = 32
	if !utf8.Valid(data) {
		return fmt.Sprintf("(%d bytes) %s", len(data), hex.EncodeToString(data[:min(len(data), longestBinary)]))
	}
	return cut(record.Alias(data), s.MaskData)
}

// cut masks first, and past the cut, so that no secret is cut in two.
func cut(text string, mask func(string) string) string {
	const longest = 1000
	text = mask(text[:min(len(text), 4*longest)])
	if len(text) > longest {
		text = text[:longest] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// why returns a bad record's error without its position.
func why(s *worker.Session, err error) string {
	_, cause := pipeline.Cause(err)
	return cut(cause.Error(), s.Mask)
}

func originOf(topic string, partition int32, offset int64) string {
	return fmt.Sprintf("%s/%d@%d", topic, partition, offset)
}

// patiently repeats a call that changes nothing, so that a service's short absence does not end long work.
func patiently[T any](ctx context.Context, call func() (T, error)) (T, error) {
	return backoff.Retry(ctx, func() (T, error) {
		result, err := call()
		if err != nil && connector.ClassOf(err, connector.Transient) != connector.Transient {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithMaxElapsedTime(20*time.Second))
}

func documents(ctx context.Context, s *worker.Session, messages []record.Message) ([]pipeline.Result, error) {
	return patiently(ctx, func() ([]pipeline.Result, error) { return s.Documents(ctx, messages) })
}
