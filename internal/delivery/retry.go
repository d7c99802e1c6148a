package delivery

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"vecsink/connector"
	"vecsink/internal/pipeline"
)

// errStopped ends a part of the task that was told to stop. It is no failure.
var errStopped = errors.New("the task is stopping")

func unlessStopped(err error) error {
	if errors.Is(err, errStopped) {
		return nil
	}
	return err
}

// A retrier spaces out one goroutine's attempts at whatever is failing, and reports the cause as a stall.
type retrier struct {
	stalls  *Stalls
	backoff backoff.BackOff
	count   *atomic.Int64
	// Both are by the config key that limits the retries. retries is empty while all is well.
	retries, maxRetries map[string]int
}

func (t *task) newRetrier() *retrier {
	r := &retrier{stalls: t.env.Stalls, count: t.plan.Host.Meters.Counter(RetriesCounter), retries: map[string]int{}, maxRetries: t.settings.MaxRetries}
	if t.settings.RetryInterval != nil {
		r.backoff = backoff.NewConstantBackOff(*t.settings.RetryInterval)
	} else {
		const first = 100 * time.Millisecond
		r.backoff = &backoff.ExponentialBackOff{
			InitialInterval: first, Multiplier: 2, RandomizationFactor: 0.2,
			MaxInterval: max(first, t.settings.MaxRetryDelay),
		}
	}
	return r
}

// do calls attempt until it gives no transient error.
func (r *retrier) do(ctx context.Context, attempt func() error) error {
	defer r.reset()
	for {
		err := attempt()
		if err == nil || connector.ClassOf(err, connector.Transient) != connector.Transient {
			return err
		}
		if err := r.wait(ctx, err); err != nil {
			return err
		}
	}
}

// wait reports the cause and sleeps until the next attempt. It returns errStopped if
// ctx ends, and a fatal error if the user's limit on retries is used up.
func (r *retrier) wait(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return errStopped
	}
	limitKey := pipeline.ConnectionRetriesKey
	if errors.Is(cause, context.DeadlineExceeded) {
		limitKey = pipeline.TimeoutRetriesKey
	}
	if limit, limited := r.maxRetries[limitKey]; limited && r.retries[limitKey] >= limit {
		return connector.Fatal.Mark(fmt.Errorf("gave up after %d retries, as %s says: %w", r.retries[limitKey], limitKey, cause))
	}
	r.retries[limitKey]++
	r.count.Add(1)
	r.stalls.Set(r, cause)
	select {
	case <-time.After(max(r.backoff.NextBackOff(), connector.WaitOf(cause))):
		return nil
	case <-ctx.Done():
		return errStopped
	}
}

// reset ends a run of failures.
func (r *retrier) reset() {
	if len(r.retries) > 0 {
		clear(r.retries)
		r.backoff.Reset()
		r.stalls.Set(r, nil)
	}
}
