package fetchconn

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyOneIdleBufferOfModestSizeOutlastsACollection(t *testing.T) {
	const size = 1 << 20
	var pool bufferPool
	first, second, huge := pool.get(size), pool.get(size), pool.get(maxKept+1)
	pool.put(first)
	pool.put(second)
	pool.put(huge)
	runtime.GC()
	require.Equal(t, size, cap(*pool.get(0)))
	require.Zero(t, cap(*pool.get(0)))
}
