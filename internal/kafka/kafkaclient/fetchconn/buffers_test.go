package fetchconn

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnIdleBufferIsReusedButNotKeptAlive(t *testing.T) {
	const size = 1 << 20
	var pool bufferPool
	buffer := pool.get(size)
	pool.put(buffer)
	require.True(t, buffer == pool.get(0))
	pool.put(buffer)
	runtime.GC()
	require.Zero(t, cap(*pool.get(0)))
}
