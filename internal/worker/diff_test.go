package worker

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAfterManyWrongGuessesEvenTheRightOneGetsNoAnswer(t *testing.T) {
	d := &Admin{secretGuesses: newGuessLimiter()}
	now := time.Now()
	for range d.secretGuesses.Free {
		require.Empty(t, d.compareSecret("a", "right", "right", now))
		require.Equal(t, Changed, d.compareSecret("a", "right", "wrong", now))
	}
	require.Equal(t, Unknown, d.compareSecret("a", "right", "right", now))
	require.Equal(t, Changed, d.compareSecret("b", "right", "wrong", now), "each connector has its own allowance")
	now = now.Add(d.secretGuesses.Cost)
	require.Equal(t, Changed, d.compareSecret("a", "right", "wrong", now))
	require.Equal(t, Unknown, d.compareSecret("a", "right", "wrong", now))
}
