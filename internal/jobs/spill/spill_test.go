package spill

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPairsComeOutSortedWhateverTheMemory(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	for _, memory := range []int{1, 500, 20_000, 1 << 20} { // the first two make more runs than one merge takes
		random, sorter := rand.New(rand.NewPCG(1, uint64(memory))), New(memory)
		var want, got []string
		for range 3000 {
			key := fmt.Sprintf("%04d", random.IntN(2000))
			value := strings.Repeat(key, random.IntN(20))
			want = append(want, key+"="+value)
			require.NoError(t, sorter.Add([]byte(key), []byte(value)))
			require.LessOrEqual(t, len(sorter.data), max(memory, 84))
		}
		require.NoError(t, sorter.Drain(func(key, value []byte) error {
			got = append(got, string(key)+"="+string(value))
			return nil
		}))
		require.True(t, slices.IsSortedFunc(got, func(a, b string) int { return strings.Compare(a[:4], b[:4]) }))
		slices.Sort(want)
		slices.Sort(got)
		require.Equal(t, want, got)
	}
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestAMissingFolderIsNamedAsTheCause(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	sorter := New(1)
	defer sorter.Close()
	require.NoError(t, sorter.Add([]byte("a"), nil))
	require.ErrorContains(t, sorter.Add([]byte("b"), nil), "TMPDIR")
}
