package task

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"vecsink/connector"
)

// errStopped ends a part of the task that was told to stop. It is no failure.
var errStopped = errors.New("the task is stopping")

func unlessStopped(err error) error {
	if errors.Is(err, errStopped) {
		return nil
	}
	return err
}

// A retrier paces one goroutine's attempts at whatever is failing.
type retrier struct {
	config  connector.Config
	stalls  *Stalls
	backoff backoff.BackOff
	count   *atomic.Int64
	retries map[string]int // by the key that limits them; empty while all is well
}

func (plan *Plan) newRetrier(env Env) *retrier {
	r := &retrier{config: plan.config, stalls: env.Stalls, count: plan.Host.Meters.Counter(RetriesCounter), retries: map[string]int{}}
	if plan.config.Has(retryIntervalKey) {
		r.backoff = backoff.NewConstantBackOff(plan.config.Duration(retryIntervalKey))
	} else {
		const first = 100 * time.Millisecond
		r.backoff = &backoff.ExponentialBackOff{
			InitialInterval: first, Multiplier: 2, RandomizationFactor: 0.2,
			MaxInterval: max(first, plan.config.Duration(retryDelayMaxKey)),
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

// wait shows the cause and sleeps until the next attempt. It returns errStopped if
// ctx ends, and a fatal error if the user's limit on retries is used up.
func (r *retrier) wait(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return errStopped
	}
	limitKey := connectionRetriesKey
	if errors.Is(cause, context.DeadlineExceeded) {
		limitKey = timeoutRetriesKey
	}
	if r.config.Has(limitKey) && r.retries[limitKey] >= r.config.Int(limitKey) {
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
