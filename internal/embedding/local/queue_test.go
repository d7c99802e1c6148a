package local

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// steppedQueue has one worker, which hands each batch's first IDs to the test.
func steppedQueue() (*queue, <-chan []int32) {
	batches := make(chan []int32)
	return &queue{maxWorkers: 1, embed: func(texts [][]int32) [][]float32 {
		var firsts []int32
		for _, ids := range texts {
			firsts = append(firsts, ids[0])
		}
		batches <- firsts
		return make([][]float32, len(texts))
	}}, batches
}

// submit queues texts that are four to a batch and made of one ID.
func submit(ctx context.Context, q *queue, id int32, count int) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := q.run(ctx, slices.Repeat([][]int32{slices.Repeat([]int32{id}, maxBatchTokens/4)}, count))
		result <- err
	}()
	synctest.Wait()
	return result
}

func TestSmallCallsShareABatchAndDoNotWaitForABacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, batches := steppedQueue()
		results := []<-chan error{submit(t.Context(), q, 1, 9), submit(t.Context(), q, 2, 1), submit(t.Context(), q, 3, 1)}
		for _, want := range [][]int32{{1, 1, 1, 1}, {1, 2, 3, 1}, {1, 1, 1}} {
			assert.Equal(t, want, <-batches)
		}
		for _, result := range results {
			require.NoError(t, <-result)
		}
	})
}

func TestACancelledCallLeavesTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, batches := steppedQueue()
		ctx, cancel := context.WithCancel(t.Context())
		cancelled, other := submit(ctx, q, 1, 100), submit(t.Context(), q, 2, 1)
		cancel()
		require.ErrorIs(t, <-cancelled, context.Canceled)
		assert.Equal(t, []int32{1, 1, 1, 1}, <-batches)
		assert.Equal(t, []int32{2}, <-batches)
		require.NoError(t, <-other)
		synctest.Wait()
		require.Zero(t, q.waitingTokens)
		require.Zero(t, q.workers)
	})
}
