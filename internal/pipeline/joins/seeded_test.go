package joins_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var seeds = flag.Uint64("seeds", 4, "how many seeds to try")

// change makes that many random changes, among few enough IDs that rows often meet, part and come back.
func (s *shop) change(random *rand.Rand, count int) {
	id := func(ids int) int { return 1 + random.IntN(ids) }
	text := func() string {
		repeats := 1
		if n := random.IntN(200); n == 0 {
			repeats = 40_000 // more than an entry of the state takes
		} else if n < 30 {
			repeats = 400
		}
		return strings.Repeat(fmt.Sprintf("%08x", random.Uint32()), repeats)
	}
	for range count {
		var table string
		var key int
		var row columns
		switch n := random.IntN(100); {
		case n < 25:
			table, key, row = "products", id(25), columns{"brand_id": []any{id(5), id(5), id(5), nil}[random.IntN(4)], "body": text()}
		case n < 40:
			table, key, row = "brands", id(5), columns{"name": text(), "unused": id(1000)}
		case n < 70:
			table, key, row = "reviews", id(60), columns{"product_id": id(25), "stars": id(3), "text": text()}
		case n < 88:
			table, key, row = "links", id(40), columns{"product_id": id(25), "tag_id": id(6), "shop": id(2)}
		default:
			table, key, row = "tags", id(6), columns{"name": text(), "shop": id(2)}
		}
		switch n := random.IntN(100); {
		case n < 2:
			s.truncate(table)
		case n < 15:
			s.remove(table, key)
		default:
			for _, name := range []string{"body", "text", "name", "product_id"} {
				if s.tables[table][key] != nil && random.IntN(2) == 0 {
					delete(row, name)
				}
			}
			s.set(table, key, row)
		}
	}
}

// Each round deals the partitions out anew. Writes fail or land late, and tasks crash within a write and lose their disks.
// In the second half the topics lose every committed record. The seed fixes the changes, but not the goroutines' timing.
func TestTheStoreEndsEqualToTheJoinThroughFaults(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s, random := newShop(newWorld(t, seed)), rand.New(rand.NewPCG(seed, 2))
			s.change(random, 150)
			for half := range 2 {
				t.Log("records expire:", half == 1)
				for range 5 {
					s.faultyRound(random)
					if half == 1 {
						s.expire()
					}
				}
				s.locked(func() { s.faults = 0 })
				s.start(1 + random.IntN(3))
				s.requireJoined()
				s.change(random, 10)
				s.requireJoined()
				require.NoError(t, s.stop())
				s.late.Wait()
				s.requireJoined()
				s.expire()
			}
		})
	}
}

func (s *shop) faultyRound(random *rand.Rand) {
	s.start(1 + random.IntN(3))
	s.locked(func() {
		s.faults = random.IntN(4)
		for i, t := range s.tasks {
			if random.IntN(3) > 0 {
				t.crashIn = 1 + random.IntN(40)
			}
			if random.IntN(4) == 0 {
				s.disks[i] = int(disks.Add(1))
			}
		}
	})
	for range 4 + random.IntN(8) {
		s.change(random, random.IntN(10))
		time.Sleep(window / 3)
		if random.IntN(2) == 0 {
			s.lag() // it commits
		}
	}
	require.NoError(s.t, s.stop())
}
