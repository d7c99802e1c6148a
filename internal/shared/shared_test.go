package shared

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
)

type thing struct{ closed int }

func (t *thing) Close() { t.closed++ }

func TestUsersShareOneCopyUntilTheLastLeaves(t *testing.T) {
	var pool Pool[*thing]
	acquire := func(name string) (*thing, func()) {
		got, release, err := pool.Acquire(t.Context(), name, func(context.Context) (*thing, error) { return new(thing), nil })
		require.NoError(t, err)
		return got, release
	}
	_, _, err := pool.Acquire(t.Context(), "a", func(context.Context) (*thing, error) { return nil, errors.New("away") })
	require.EqualError(t, err, "away")

	first, releaseFirst := acquire("a")
	second, releaseSecond := acquire("a")
	other, releaseOther := acquire("b")
	require.Same(t, first, second)
	require.NotSame(t, first, other)
	releaseFirst()
	require.Zero(t, first.closed)
	releaseSecond()
	releaseOther()
	require.Equal(t, 1, first.closed)
	require.Empty(t, pool.slots)
}
