package guesses

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAfterManyWrongGuessesEvenTheRightOneGetsNoAnswer(t *testing.T) {
	l, now := Limiter{Free: 3, Cost: time.Minute}, time.Now()
	for range l.Free {
		require.Zero(t, l.Try("a", true, now))
		require.Zero(t, l.Try("a", false, now))
	}
	require.Equal(t, time.Minute, l.Try("a", true, now))
	require.Equal(t, time.Minute, l.Try("a", false, now), "a guess that gets no answer costs nothing")
	require.Zero(t, l.Try("b", false, now), "each guesser has its own allowance")
	now = now.Add(l.Cost)
	require.Zero(t, l.Try("a", false, now))
	require.Positive(t, l.Try("a", false, now))
}

func TestManyGuessersGainNeitherGuessesNorMemory(t *testing.T) {
	l, now, answered := Limiter{Free: 3, Cost: time.Minute}, time.Now(), 0
	for i := range maxGuessers + 100 {
		if l.Try(strconv.Itoa(i), false, now) == 0 {
			answered++
		}
	}
	require.Equal(t, maxGuessers+l.Free, answered)
	require.Zero(t, l.Try("later", false, now.Add(time.Hour)))
	require.Len(t, l.owed, 1)
}
