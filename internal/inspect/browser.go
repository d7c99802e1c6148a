package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"vecsink/connector"
	"vecsink/internal/source"
	"vecsink/record"
)

var errExpired = errors.New("records expired while they were being read; run the command again")

// A browser reads a log, and retries transient errors such as a change of leader.
type browser struct{ source.Log }

func (b browser) Fetch(ctx context.Context, p source.Partition, from int64) (source.Page, error) {
	return patiently(ctx, func() (source.Page, error) {
		page, err := b.Log.Fetch(ctx, p, from)
		if errors.Is(err, source.ErrOutOfRange) {
			err = connector.Fatal.Mark(fmt.Errorf("%s: %w", p, errExpired))
		}
		return page, err
	})
}

// Read passes a range's messages to visit, a page at a time, and returns the offset that it
// reached. That is short of the span's end if the partition ended earlier when Read began.
func (b browser) Read(ctx context.Context, span source.Range, visit func([]record.Message) error) (next int64, err error) {
	for next = span.From; next < span.To; {
		page, err := b.Fetch(ctx, span.Partition, next)
		if err != nil {
			return next, err
		}
		span.To = min(span.To, page.End)
		if within := slices.DeleteFunc(page.Messages, func(m record.Message) bool { return m.Offset >= span.To }); len(within) > 0 {
			if err := visit(within); err != nil {
				return next, err
			}
		}
		next = max(next, min(page.Next, span.To))
	}
	return next, nil
}
