package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"vecsink/connector"
	"vecsink/internal/source"
	"vecsink/record"
)

// Retry repeats a call that changes nothing while it fails with transient errors, for a limited time.
// So a leader election or a server's restart does not end a long job.
func Retry[T any](ctx context.Context, call func() (T, error)) (T, error) {
	const timeout = 20 * time.Second
	return backoff.Retry(ctx, func() (T, error) {
		result, err := call()
		if err != nil && connector.ClassOf(err, connector.Transient) != connector.Transient {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithMaxElapsedTime(timeout))
}

// ErrExpired says that retention removed records while a job was reading them.
var ErrExpired = errors.New("records expired while they were being read; run the command again")

// Ranges returns what each of a log's partitions holds now.
func Ranges(ctx context.Context, log source.Log) ([]source.Range, error) {
	partitions, err := log.Partitions(ctx)
	if err != nil {
		return nil, err
	}
	ranges := make([]source.Range, len(partitions))
	for i, p := range partitions {
		ranges[i], err = Retry(ctx, func() (source.Range, error) { return log.Range(ctx, p) })
		if err != nil {
			return nil, err
		}
	}
	return ranges, nil
}

// Fetch is [source.Log.Fetch] with retries. An offset that the partition no longer has gives [ErrExpired].
func Fetch(ctx context.Context, log source.Log, p source.Partition, from int64) (source.Page, error) {
	return Retry(ctx, func() (source.Page, error) {
		page, err := log.Fetch(ctx, p, from)
		if errors.Is(err, source.ErrOutOfRange) {
			err = connector.Fatal.Mark(fmt.Errorf("%s: %w", p, ErrExpired))
		}
		return page, err
	})
}

// Read passes a range's messages to visit, a page at a time, and returns the offset that it reached.
// That is short of the range's end if the partition ended earlier when Read began.
func Read(ctx context.Context, log source.Log, r source.Range, visit func([]record.Message) error) (next int64, err error) {
	for next = r.From; next < r.To; {
		page, err := Fetch(ctx, log, r.Partition, next)
		if err != nil {
			return next, err
		}
		r.To = min(r.To, page.End)
		within := slices.DeleteFunc(page.Messages, func(m record.Message) bool { return m.Offset >= r.To })
		if len(within) > 0 {
			if err := visit(within); err != nil {
				return next, err
			}
		}
		next = max(next, min(page.Next, r.To))
	}
	return next, nil
}
