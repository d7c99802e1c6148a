package batches_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/sinks/internal/batches"
)

func TestSplitFillsEachRunAndSendsAnOversizedItemAlone(t *testing.T) {
	split := func(sizes ...int) [][]int {
		return slices.Collect(batches.Split(sizes, 10, func(n int) int { return n }))
	}
	require.Empty(t, split())
	require.Equal(t, [][]int{{4, 6}, {1}, {25}, {0, 10}, {3}}, split(4, 6, 1, 25, 0, 10, 3))
	require.Equal(t, [][]int{{11}, {12}}, split(11, 12))
}

func TestSendStoresTheGoodInOrderAndFailsTheBadAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var all, good, bad, stored []int
		for i := range random.IntN(40) {
			all = append(all, i)
			if random.IntN(8) == 0 {
				bad = append(bad, i)
			} else {
				good = append(good, i)
			}
		}
		failed, limit := map[int]error{}, 1+random.IntN(40)
		require.NoError(t, batches.Send(all, failed, func(indexes []int) error {
			if len(indexes) > limit || slices.ContainsFunc(indexes, func(i int) bool { return slices.Contains(bad, i) }) {
				return connector.BadRecord.Mark(fmt.Errorf("refused %v", indexes))
			}
			stored = append(stored, indexes...)
			return nil
		}))
		require.Equal(t, good, stored)
		require.Equal(t, bad, slices.Sorted(maps.Keys(failed)))
		for at, err := range failed {
			require.EqualError(t, err, fmt.Sprintf("refused [%d]", at))
		}
	}
}

func TestAnOutageWhileHalvingBlamesNoRecord(t *testing.T) {
	down, failed := errors.New("down"), map[int]error{}
	err := batches.Isolate([]int{0, 1, 2}, errors.New("refused"), failed, func([]int) error { return down })
	require.ErrorIs(t, err, down)
	require.Empty(t, failed)
}
