package delivery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/pipeline"
	"vecsink/record"
)

// isSlow calls every fifth version slow, for a world that has slow documents.
func isSlow(doc *connector.Document) bool {
	version, _ := record.Struct(doc.Fields).Get("version")
	return version.Int()%5 == 4
}

func TestASlowDocumentHoldsUpOnlyItsOwnKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.slow = true
		w.append(0, `{"version":4}`)
		for key := 1; key < 200; key++ {
			w.append(key, `{"version":1000}`)
		}
		w.append(0, `{"version":1000}`)
		var meanwhile map[uuid.UUID]row
		w.onWrite = func(_ context.Context, batch []*connector.Document) error {
			if slices.ContainsFunc(batch, isSlow) {
				time.Sleep(30 * time.Second)
				w.mu.Lock()
				defer w.mu.Unlock()
				meanwhile = maps.Clone(w.stored)
			}
			return nil
		}
		require.NoError(t, w.runToEnd(map[string]string{"pool.size": "1", "batch.size": "10"}))
		require.Len(t, meanwhile, 199)
		require.NotContains(t, meanwhile, record.NameUUID([]byte("0")))
		require.Equal(t, row{version: 1000}, w.stored[record.NameUUID([]byte("0"))])
	})
}

func TestOtherKeysGoOnPastASlowDocumentBeyondTheMemoryLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const others, limit = 3000, 500_000
		w := newWorld(t, 1)
		w.slow = true
		w.append(0, `{"version":4}`)
		for key := 1; key <= others; key++ {
			w.append(key*partitions, `{"version":10000}`) // all in the slow document's partition
		}
		require.Greater(t, others*pipeline.ItemOverhead, 3*limit)
		var storedMeanwhile int
		var committedMeanwhile int64
		w.onWrite = func(_ context.Context, batch []*connector.Document) error {
			if slices.ContainsFunc(batch, isSlow) {
				time.Sleep(30 * time.Second)
				w.mu.Lock()
				defer w.mu.Unlock()
				storedMeanwhile, committedMeanwhile = len(w.stored), w.committed[0]
			}
			return nil
		}
		require.NoError(t, w.runToEnd(map[string]string{"max.in.flight.bytes": fmt.Sprint(limit)}))
		require.Equal(t, others, storedMeanwhile)
		require.Zero(t, committedMeanwhile)
		require.EqualValues(t, others+1, w.committed[0])
	})
}

func TestASlowDocumentsFailureFailsTheTask(t *testing.T) {
	for cause, fail := range map[string]func() error{
		"denied":               func() error { return connector.Fatal.Mark(errors.New("denied")) },
		"gave up after 2":      func() error { return errors.New("away") },
		"panic: out of bounds": func() error { panic("out of bounds") },
	} {
		w := newWorld(t, 1)
		w.slow = true
		for version := range 10 {
			w.append(version*partitions, fmt.Sprintf(`{"version":%d}`, version))
		}
		w.onWrite = func(_ context.Context, batch []*connector.Document) error {
			if slices.ContainsFunc(batch, isSlow) {
				return fail()
			}
			return nil
		}
		require.ErrorContains(t, w.runToEnd(map[string]string{"max.connection.retries": "2"}), cause)
		require.LessOrEqual(t, w.committed[0], int64(4))
	}
}
