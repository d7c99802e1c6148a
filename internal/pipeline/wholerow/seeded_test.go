package wholerow_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/internal/pipeline"
)

var seeds = flag.Int("seeds", 16, "how many seeds TestTheStoreEndsEqualToTheTable runs")

// A table is a database's side of a world. It leaves unchanged large values out of its events, as PostgreSQL does.
type table struct {
	*world
	random    *rand.Rand
	truncates bool
	rows      map[int]fields
	versions  map[float64]fields // every row there has been, by its column "version"
}

func (db *table) text() string {
	text := fmt.Sprint("text ", db.random.Uint32())
	if db.random.IntN(4) > 0 {
		return large(text)
	}
	return text
}

// step makes one random change.
func (db *table) step() {
	id := db.random.IntN(14)
	old, exists := db.rows[id]
	row := fields{"id": float64(id), "a": db.text(), "b": db.text(), "price": nil, "version": float64(db.lsn + 1)}
	event := maps.Clone(row)
	for _, name := range []string{"a", "b"} {
		if exists && db.random.IntN(3) > 0 {
			row[name], event[name] = old[name], old[name]
			if len(old[name].(string)) > 100 {
				event[name] = unavailable
			}
		}
	}
	other := db.random.IntN(14)
	// A running task may store the row as soon as its event is in the topic, so the version is noted first.
	produce := func(write func()) {
		db.mu.Lock()
		db.versions[row["version"].(float64)] = row
		db.mu.Unlock()
		write()
	}
	switch n := db.random.IntN(100); {
	case n < 3 && db.truncates:
		db.truncate(db.random.IntN(len(db.partitions)))
		db.reshuffles += db.random.IntN(2)
		clear(db.rows)
		return
	case !exists:
		if n < 30 && db.truncates {
			row["price"], event["price"] = "tbd", "tbd"
		}
		produce(func() { db.insert(id, event) })
	case n < 15:
		db.delete(id)
		delete(db.rows, id)
		return
	case n < 40 && db.rows[other] == nil:
		row["id"], event["id"] = float64(other), other
		produce(func() { db.rekey(id, other, event) })
		delete(db.rows, id)
		id = other
	default:
		produce(func() { db.update(id, event) })
	}
	db.rows[id] = row
}

func (db *table) shares() [][]int {
	shares := make([][]int, 1+db.random.IntN(len(db.partitions)))
	for i, partition := range db.random.Perm(len(db.partitions)) {
		shares[i%len(shares)] = append(shares[i%len(shares)], partition)
	}
	return shares
}

func (db *table) objects() map[string]fields {
	objects := map[string]fields{}
	for id, row := range db.rows {
		if row["price"] == nil {
			objects[keyOf(id)] = row
		}
	}
	return objects
}

// Tasks crash, lose their commits and their disks, and have their writes to the state cut short, while records expire.
// After a truncate, keys come back in other partitions, and as rows that the store refuses. No task may fail,
// or ever write a row that the table never had.
func TestTheStoreEndsEqualToTheTable(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t, 1+int(seed%3), nil)
			truncates := seed%2 == 1
			if truncates {
				maps.Copy(w.config, tolerant)
			}
			db := &table{world: w, random: rand.New(rand.NewPCG(seed, 0)), truncates: truncates, rows: map[int]fields{}, versions: map[float64]fields{}}
			w.onWrite = func(_ string, object fields) { assert.Equal(t, db.versions[object["version"].(float64)], object) }
			faults := rand.New(rand.NewPCG(seed, 1))
			w.onAppend = func(entries int) (int, error) {
				time.Sleep(time.Duration(faults.IntN(300)) * time.Microsecond)
				if faults.IntN(10) == 0 {
					return faults.IntN(entries + 1), errors.New("no answer")
				}
				return 1 + faults.IntN(entries), nil
			}
			db.insert(99, fields{"id": 99, "a": large("first"), "version": 0})
			db.versions[0] = fields{"id": 99.0, "a": large("first"), "version": 0.0}
			db.rows[99] = db.versions[0]

			for range 8 {
				for range db.random.IntN(40) {
					db.step()
				}
				losesCommits := db.random.IntN(3) == 0
				for _, p := range w.partitions {
					p.frozen = losesCommits && db.random.IntN(3) > 0
				}
				tasks := w.start(db.shares()...)
				for range db.random.IntN(20) {
					db.step()
				}
				if !losesCommits && db.random.IntN(2) == 0 {
					require.NoError(t, tasks.await())
				} else {
					time.Sleep(time.Duration(db.random.IntN(120)) * time.Millisecond)
				}
				tasks.crash()
				require.Nil(t, tasks.failure.Load(), "%v", tasks.failure.Load())
				if db.random.IntN(3) == 0 {
					w.loseDisk()
				}
				if !db.truncates && db.random.IntN(2) == 0 {
					w.expire()
				}
			}
			for _, p := range w.partitions {
				p.frozen = false
			}
			w.drain(db.shares()...)
			for _, cause := range w.letters {
				require.Contains(t, cause, "the price is no number")
			}
			require.Equal(t, db.objects(), w.objects)

			// A session makes the same rows, and so does a refill after a reset of the offsets.
			last := map[string]fields{}
			results := w.readAll()
			slices.SortStableFunc(results, func(a, b pipeline.Result) int { return a.Message.Timestamp.Compare(b.Message.Timestamp) })
			for _, result := range results {
				require.NoError(t, result.Err)
				if doc := result.Doc; doc != nil {
					last[doc.Key.Text()] = nil
					if !doc.Delete && objectOf(doc)["price"] == nil {
						last[doc.Key.Text()] = objectOf(doc)
						w.onWrite("", objectOf(doc))
					}
				}
			}
			for key, object := range last {
				require.Equal(t, w.objects[key], object, key)
				delete(w.objects, key)
			}
			for _, p := range w.partitions {
				p.committed = 0
			}
			w.drain(db.shares()...)
			require.Equal(t, db.objects(), w.objects)

			for key := range w.state() {
				isRow := func(id int) bool { return strings.Contains(key+"\x00", fmt.Sprintf(":=%d\x00", id)) }
				if strings.HasPrefix(key, "1/row/") || strings.HasPrefix(key, "1/value/row/") {
					require.True(t, slices.ContainsFunc(slices.Collect(maps.Keys(db.rows)), isRow), "the state still has %q", key)
				}
			}
		})
	}
}

// One flush holds three updates, and has only the last value of each column. Wherever it is cut, no replayed update may get an old value.
func TestAFlushThatIsCutShortGivesNoUpdateAnOldValue(t *testing.T) {
	for cut := range 5 {
		t.Run(fmt.Sprint(cut, " entries"), func(t *testing.T) { cutFlushAfter(t, cut) })
	}
}

func cutFlushAfter(t *testing.T, cut int) {
	w := newWorld(t, 1, tolerant)
	rows := []fields{
		{"a": large("a0"), "b": large("b0"), "version": 0.0},
		{"a": large("a1"), "b": large("b0"), "version": 1.0},
		{"a": large("a1"), "b": large("b2"), "version": 2.0},
		{"a": large("a3"), "b": large("b2"), "version": 3.0, "price": "tbd"}, // the store refuses it, so the one before must be right
	}
	w.onWrite = func(_ string, object fields) {
		assert.Equal(t, rows[int(object["version"].(float64))], object)
	}
	w.insert(1, rows[0])
	w.drain([]int{0})
	w.expire()
	for version, unchanged := range []string{"b", "a", "b"} {
		event := maps.Clone(rows[version+1])
		event[unchanged] = unavailable
		w.update(1, event)
	}

	isCut := make(chan struct{})
	left := cut
	w.onAppend = func(entries int) (int, error) {
		select {
		case <-isCut:
			return 0, errors.New("no answer")
		default:
		}
		if entries <= left {
			left -= entries
			return entries, nil
		}
		close(isCut)
		return left, errors.New("no answer")
	}
	tasks := w.start([]int{0})
	<-isCut
	tasks.crash()

	w.onAppend = nil
	w.drain([]int{0})
	require.Equal(t, map[string]fields{keyOf(1): rows[2]}, w.objects)
}
