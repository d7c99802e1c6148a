package delivery

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheBatchSizeConvergesWhereTheStoreKeepsUp(t *testing.T) {
	for name, c := range map[string]struct {
		fixed, each, givesUpAfter time.Duration
		refusal                   error
		low, high                 int
	}{
		"a fast store":                {fixed: 20 * time.Millisecond, low: 4000, high: 4000},
		"a store that embeds":         {each: 50 * time.Millisecond, low: slowFloor, high: 100},
		"a store that is always slow": {fixed: 8 * time.Second, low: slowFloor, high: slowFloor},
		"a store that gives up":       {each: 2 * time.Second, givesUpAfter: time.Minute, refusal: errors.New("no time left"), low: 1, high: 30},
		"a timeout":                   {each: 2 * time.Second, givesUpAfter: 3 * time.Second, refusal: context.DeadlineExceeded, low: 1, high: 2},
	} {
		p := newBatchSizer(4000)
		for range 50 {
			if took := c.fixed + time.Duration(p.limit)*c.each; c.refusal != nil && took > c.givesUpAfter {
				p.observe(p.limit, c.givesUpAfter, c.refusal)
			} else {
				p.observe(p.limit, took, nil)
			}
		}
		require.GreaterOrEqual(t, p.limit, c.low, name)
		require.LessOrEqual(t, p.limit, c.high, name)
	}
}
