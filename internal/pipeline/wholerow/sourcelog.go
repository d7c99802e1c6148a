package wholerow

import (
	"context"
	"errors"

	"vecsink/internal/source"
)

// SourceLog adapts a source's log to [Log].
type SourceLog struct{ source.Log }

// Start implements [Log].
func (l SourceLog) Start(ctx context.Context, topic string, partition int32) (int64, error) {
	held, err := l.Range(ctx, source.Partition{Topic: topic, Index: partition})
	return held.From, err
}

// Fetch implements [Log].
func (l SourceLog) Fetch(ctx context.Context, topic string, partition int32, from int64) (source.Page, error) {
	page, err := l.Log.Fetch(ctx, source.Partition{Topic: topic, Index: partition}, from)
	if !errors.Is(err, source.ErrOutOfRange) {
		return page, err
	}
	start, err := l.Start(ctx, topic, partition)
	if start > from {
		return source.Page{Intact: from, Next: start, End: start + 1}, err // the next fetch tells the real end
	}
	return source.Page{Intact: from, Next: from, End: from}, err
}
