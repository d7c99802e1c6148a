// Package guesses limits how fast a secret can be guessed.
package guesses

import (
	"maps"
	"sync"
	"time"
)

// maxGuessers bounds the memory. Once that many guessers have made wrong guesses, all others share one allowance.
const maxGuessers = 10_000

// A Limiter allows each guesser Free wrong guesses at once, and then one for each Cost that passes.
type Limiter struct {
	Free int
	Cost time.Duration

	mu   sync.Mutex
	owed map[string]time.Time // by guesser: when its wrong guesses are all forgiven
}

// Try notes a guess, and returns 0 if the guesser may learn whether it was right. Otherwise it returns
// the time until the next may be answered. A right guess is turned away too, or the refusal would be the answer.
func (l *Limiter) Try(guesser string, right bool, now time.Time) (wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, known := l.owed[guesser]; !known && len(l.owed) >= maxGuessers {
		maps.DeleteFunc(l.owed, func(_ string, until time.Time) bool { return until.Before(now) })
		if len(l.owed) >= maxGuessers {
			guesser = ""
		}
	}
	debt := max(0, l.owed[guesser].Sub(now)) + l.Cost
	wait = max(0, debt-time.Duration(l.Free)*l.Cost)
	if wait > 0 || right {
		return wait
	}
	if l.owed == nil {
		l.owed = map[string]time.Time{}
	}
	l.owed[guesser] = now.Add(debt)
	return 0
}
