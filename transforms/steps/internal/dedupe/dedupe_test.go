package dedupe

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/record"
)

// A topic is a state topic in memory, which can be compacted.
type topic struct {
	records []record.Message
	next    int64
}

func (t *topic) compact() {
	last := map[string]int64{}
	for _, m := range t.records {
		last[string(m.Key)] = m.Offset
	}
	t.records = slices.DeleteFunc(t.records, func(m record.Message) bool { return last[string(m.Key)] != m.Offset })
}

// A follower is one worker's view of it. meanwhile runs wherever another worker could act, and may fail the call.
type follower struct {
	*topic
	judge     *Judge
	read      int64
	meanwhile func() error
}

func (t *topic) worker(similarity float64, limit int, meanwhile func() error) *Judge {
	j := &Judge{state: newState(similarity), limit: limit}
	j.log = &follower{topic: t, judge: j, meanwhile: meanwhile}
	return j
}

func (f *follower) Sync(context.Context) error {
	for _, m := range f.records {
		if m.Offset >= f.read {
			f.judge.apply(m)
		}
	}
	f.read = f.next
	return f.meanwhile()
}

func (f *follower) Write(ctx context.Context, records []record.Message) error {
	for _, m := range records {
		if err := f.meanwhile(); err != nil {
			return err
		}
		m.Offset = f.next
		f.records, f.next = append(f.records, m), f.next+1
	}
	return f.Sync(ctx)
}

func (*follower) Close() {}

func calm() error { return nil }

func versionOf(doc string, partition int32, offset int64, text string) Version {
	return Version{
		ID: DigestOf(doc), Owner: DigestOf(doc), Source: DigestOf(fmt.Sprint(partition)), Partition: partition, Offset: offset, Time: offset,
		Text: (&Fingerprinter{Near: true}).Fingerprint(Digest{}, []string{text}),
	}
}

func decide(t *testing.T, j *Judge, batch ...Version) []bool {
	outcome, err := j.Decide(t.Context(), batch)
	require.NoError(t, err)
	return outcome.Dropped
}

func TestVerdictsFollowAModelThroughCompactionAndReplays(t *testing.T) {
	for seed := range uint64(100) {
		random, log := rand.New(rand.NewPCG(seed, 0)), new(topic)
		j := log.worker(1, 100, calm)
		holds := map[string]string{}
		var versions []Version
		var want []bool
		for done := 0; done < 80; done = len(versions) {
			for range 1 + random.IntN(10) {
				doc, text := fmt.Sprint("d", random.IntN(8)), []string{"", "a", "b", "c", "d", "e"}[random.IntN(6)]
				delete(holds, doc)
				taken := false
				for _, held := range holds {
					taken = taken || held == text && text != ""
				}
				if !taken {
					holds[doc] = text
				}
				versions, want = append(versions, versionOf(doc, 0, int64(len(versions)), text)), append(want, taken)
			}
			from := done
			if random.IntN(3) == 0 {
				log.compact()
				j, from = log.worker(1, 100, calm), random.IntN(done+1)
			}
			require.Equal(t, want[from:], decide(t, j, versions[from:]...), "seed %d", seed)
		}
	}
}

func TestWorkersThatInterleaveAndCrashKeepEachTextOnce(t *testing.T) {
	const workers, texts = 3, 12
	for seed := range uint64(150) {
		random, log := rand.New(rand.NewPCG(seed, 1)), new(topic)
		kept := map[Digest]int{}
		var batches [workers][][]Version
		for w := range workers {
			var versions []Version
			for offset, text := range random.Perm(texts) {
				versions = append(versions, versionOf(fmt.Sprint(w, "-", text), int32(2*w+text%2), int64(offset), fmt.Sprint(text)))
			}
			batches[w] = slices.Collect(slices.Chunk(versions, 1+random.IntN(texts)))
		}
		// Each worker runs until it comes to a point where another may, and then hands the turn back.
		var turns []chan struct{}
		back := make(chan bool)
		for w := range workers {
			turn := make(chan struct{})
			turns = append(turns, turn)
			meanwhile := func() error {
				back <- true
				<-turn
				if random.IntN(25) == 0 {
					log.compact()
					return errors.New("crash")
				}
				return nil
			}
			go func() {
				<-turn
				for j := log.worker(0.8, 100, meanwhile); len(batches[w]) > 0; {
					outcome, err := j.Decide(context.Background(), batches[w][0])
					if err != nil {
						j = log.worker(0.8, 100, meanwhile)
						continue
					}
					for i, v := range batches[w][0] {
						if !outcome.Dropped[i] {
							kept[v.Text.digest]++
						}
					}
					batches[w] = batches[w][1:]
				}
				back <- false
			}()
		}
		for len(turns) > 0 {
			w := random.IntN(len(turns))
			turns[w] <- (struct{}{})
			if !<-back {
				turns = slices.Delete(turns, w, w+1)
			}
		}
		require.Len(t, kept, texts, "seed %d", seed)
		for _, count := range kept {
			require.Equal(t, 1, count, "seed %d", seed)
		}
	}
}

func TestAReplayOfAnOldVersionTakesNoText(t *testing.T) {
	j := new(topic).worker(1, 100, calm)
	old := versionOf("a", 0, 0, "x")
	decide(t, j, old, versionOf("a", 0, 1, ""))
	require.Equal(t, []bool{false, false}, decide(t, j, old, versionOf("b", 1, 0, "x")))
}

func TestATopicMadeAnewAndAMovedKeyAreNoReplays(t *testing.T) {
	j := new(topic).worker(1, 100, calm)
	require.Equal(t, []bool{false, true}, decide(t, j, versionOf("a", 0, 0, "x"), versionOf("b", 0, 1, "x")))
	anew, moved := versionOf("b", 0, 1, "y"), versionOf("b", 3, 0, "x")
	anew.Time, moved.Time = 10, 20
	require.Equal(t, []bool{false, true}, decide(t, j, anew, moved))
}

func TestTheOldestAreForgottenAtTheLimit(t *testing.T) {
	log := new(topic)
	j := log.worker(1, 3, calm)
	for i := range int64(50) {
		decide(t, j, versionOf(fmt.Sprint(i), 0, 2*i, fmt.Sprint(i)), versionOf("busy", 0, 2*i+1, "busy"))
	}
	require.Len(t, j.state.documents, 3)
	require.LessOrEqual(t, j.state.texts.used, slot(3))
	log.compact()
	require.Equal(t, []bool{false, true, true}, decide(t, log.worker(1, 3, calm), versionOf("x", 1, 0, "47"), versionOf("y", 1, 1, "48"), versionOf("z", 1, 2, "busy")))
}

func TestNearDuplicatesAreFoundAboveTheThresholdAndNotBelow(t *testing.T) {
	random, fingerprinter := rand.New(rand.NewPCG(1, 2)), Fingerprinter{Near: true}
	for _, threshold := range []float64{0.6, 0.7, 0.8, 0.9} {
		for _, runs := range []int{20, 400} {
			x := newIndex(threshold)
			found := map[float64]int{}
			const pairs = 200
			for range pairs {
				text := func(count int) string {
					var b strings.Builder
					for range count {
						fmt.Fprint(&b, random.Uint32(), " ")
					}
					return b.String()
				}
				for _, similarity := range []float64{threshold - 0.15, min(threshold+0.1, 0.98)} {
					// Of all the runs, that share is common, and only one of the two has the rest.
					common := int(similarity*float64(runs) + 0.5)
					start := text(common + shingleWords - 1)
					x.add(*fingerprinter.Fingerprint(Digest{}, []string{start}), 0, 0)
					if x.has(*fingerprinter.Fingerprint(Digest{}, []string{start, text(runs - common)}), func(slot, *holder) bool { return true }) {
						found[similarity-threshold]++
					}
				}
			}
			above := 0
			for distance, count := range found {
				if distance < 0 {
					require.LessOrEqual(t, count, pairs/50, "%v, %d runs", threshold, runs)
				} else {
					above = count
				}
			}
			require.GreaterOrEqual(t, above, pairs*95/100, "%v, %d runs", threshold, runs)
		}
	}
}

func FuzzAnyStateRecordIsReadOrRefused(f *testing.F) {
	text := (&Fingerprinter{Near: true}).Fingerprint(Digest{}, []string{"a b c d"})
	f.Add(true, encodeDocument(1, history{flips: []int64{3}}, text))
	f.Add(false, appendClaim(nil, 1, text))
	f.Fuzz(func(t *testing.T, isDocument bool, value []byte) {
		s, key := newState(0.8), encodeKey(claimKey, Digest{})
		if isDocument {
			key = encodeKey(documentKey, Digest{})
		}
		if err := s.apply(record.Message{Key: key, Value: value}); err != nil {
			require.ErrorIs(t, err, errForeign)
		}
		require.NoError(t, s.apply(record.Message{Key: key}))
		require.Len(t, s.texts.free, int(s.texts.used))
		require.Len(t, s.claimed.free, int(s.claimed.used))
	})
}
