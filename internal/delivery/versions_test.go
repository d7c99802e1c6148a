package delivery

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"vecsink/record"
)

// Keys move among the partitions, which are then read in any interleaving, by a store that fails at random.
func TestTheLatestRecordOfAKeyThatMovesStays(t *testing.T) {
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) {
			w, want := newWorld(t, seed), map[uuid.UUID]row{}
			w.t, w.flaky, w.slow = quiet{t}, true, seed%4 > 0
			var logs [partitions][]record.Message
			for version := range int64(300) {
				m := record.Message{Topic: "t", Partition: w.random.Int32N(partitions), Key: fmt.Append(nil, w.random.IntN(40)), Timestamp: time.UnixMilli(1 + version)}
				if w.random.IntN(5) == 0 {
					delete(want, record.NameUUID(m.Key))
				} else {
					m.Value = fmt.Appendf(nil, `{"version":%d,"body":%[1]d}`, version)
					want[record.NameUUID(m.Key)] = row{version, version}
				}
				logs[m.Partition] = append(logs[m.Partition], m)
			}
			for len(w.log) < 300 {
				log := &logs[w.random.IntN(partitions)]
				n := min(len(*log), w.random.IntN(80))
				for _, m := range (*log)[:n] {
					m.Offset = int64(len(w.log))
					w.log = append(w.log, m)
				}
				*log = (*log)[n:]
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			require.NoError(t, w.run(ctx, map[string]string{"pool.size": fmt.Sprint(1 + seed%3), "batch.size": fmt.Sprint(1 + seed%20*5)}))
			require.Equal(t, want, w.stored, "seed %d", seed)
		})
	}
}
