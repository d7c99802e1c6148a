package embedding

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"sync"

	"vecsink/connector"
)

const (
	// harmless is a text that any working service takes.
	harmless = "test"

	// A text is a bad record once the service has crashed on it in this many trials in a row, and
	// has taken a harmless text before each. One that fails at random does that once in a million.
	trialsToConvict = 10
	// trialsAtOnce spreads the trials over several of the task's attempts, and so over its backoff.
	trialsAtOnce = 2
)

// ErrSuspect is wrapped by the transient error for a text that may yet prove to be a bad record.
var ErrSuspect = errors.New("the embedding service fails on this text and takes others")

// suspects are the texts of requests on which the service has crashed, with the trials that each has failed.
type suspects struct {
	mu     sync.Mutex
	trials map[uint64]int // by hash
}

var suspectSeed = maphash.MakeSeed()

func suspectKey(text string) uint64 { return maphash.String(suspectSeed, text) }

// add reports whether any of the texts was a suspect already.
func (s *suspects) add(texts []string) (known bool) {
	const most = 100_000
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trials == nil || len(s.trials) > most {
		s.trials = map[uint64]int{}
	}
	before := len(s.trials)
	for _, text := range texts {
		s.trials[suspectKey(text)] += 0
	}
	return len(s.trials)-before < len(texts)
}

func (s *suspects) clear(texts []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := 0; i < len(texts) && len(s.trials) > 0; i++ {
		delete(s.trials, suspectKey(texts[i]))
	}
}

// reset forgets the trials that the texts have failed, as the service has failed on a harmless one too.
func (s *suspects) reset(texts []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range texts {
		s.trials[suspectKey(text)] = 0
	}
}

func (s *suspects) failTrial(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trials[suspectKey(text)]++
}

func (s *suspects) convicted(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.trials[suspectKey(text)] >= trialsToConvict
}

func isCrash(err error) bool {
	_, is := errors.AsType[crash](err)
	return is
}

// mayBeATextsFault reports whether the service has crashed on these texts before, and still takes another.
func (c *caller) mayBeATextsFault(ctx context.Context, texts []string, err error) bool {
	return isCrash(err) && c.suspects.add(texts) && c.takesOthers(ctx, texts) == nil
}

func (c *caller) takesOthers(ctx context.Context, suspected []string) error {
	_, err := c.request(ctx, []string{harmless})
	if isCrash(err) {
		c.suspects.reset(suspected)
	}
	return err
}

// test holds more trials of a text on which the service has crashed when it came alone. Until
// the last one, the result is a transient error.
func (c *caller) test(ctx context.Context, text string) (result, error) {
	var cause error
	for range trialsAtOnce {
		if err := c.takesOthers(ctx, []string{text}); err != nil {
			return result{}, err
		}
		vectors, err := c.request(ctx, []string{text})
		if err == nil {
			c.suspects.clear([]string{text})
			return usable(vectors[0]), nil
		}
		if !isCrash(err) {
			return result{}, err
		}
		c.suspects.failTrial(text)
		cause = err
	}
	if !c.suspects.convicted(text) {
		return result{err: connector.Transient.Mark(fmt.Errorf("%w: %w", ErrSuspect, cause))}, nil
	}
	// A service that is short of memory fails on every long text, and those are no bad records.
	_, err := c.request(ctx, []string{strings.Repeat(harmless+" ", len(text)/len(harmless+" ")+1)})
	if err != nil && !isCrash(err) && !isRefusal(err) {
		return result{}, err
	}
	return c.rescue(ctx, text, refusal{cause, err != nil})
}
