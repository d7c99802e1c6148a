package fluvio_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/internal/config/configparser"
	"vecsink/internal/source"
	"vecsink/record"
	"vecsink/sources/fluvio"
	"vecsink/test/fluviotest"
	"vecsink/test/testenv"
)

const timeout = time.Minute

// share is one task's slots, for as long as it runs.
type share func(slot int32) bool

func (s share) Partitions() (slots []source.Offset) {
	for slot := range int32(fluvio.SlotCount) {
		if s(slot) {
			slots = append(slots, source.Offset{Partition: slot})
		}
	}
	return slots
}

// share is its own consumer, and the client of a consumer group that has no members.
func (s share) Consumer(source.Task) source.Consumer { return s }
func (s share) Client(string) source.Client          { return idleGroup{} }

type idleGroup struct{ source.Client }

func (idleGroup) Reset(context.Context) error { return nil }
func (idleGroup) Close()                      {}

func (s share) Consume(ctx context.Context, handle func(context.Context, source.Assignment) error) error {
	return handle(ctx, slots{share: s})
}

// slots is the assignment of a share. The source never polls it.
type slots struct {
	source.Assignment
	share share
}

func (s slots) Partitions() []source.Offset { return s.share.Partitions() }

// A testSource is a Fluvio source with its client. A test may change its task and its slots before it consumes.
type testSource struct {
	source.Source
	source.Client
	source.Task
	Slots share
}

func newSource(t *testing.T, address, topic string, extra map[string]string) *testSource {
	config := map[string]string{"fluvio.address": address}
	maps.Copy(config, extra)
	p := configparser.New(config)
	src := &testSource{
		Task:  source.Task{Log: slog.New(slog.DiscardHandler), Stall: func(any, error) {}},
		Slots: func(int32) bool { return true },
	}
	c := source.Connector{Name: topic, Subscription: source.Subscription{Topics: []string{topic}}, CommitInterval: 20 * time.Millisecond}
	src.Source = fluvio.New(p, c, share(func(slot int32) bool { return src.Slots(slot) }))
	require.NoError(t, p.Err())
	src.Client = src.Source.Client("test")
	t.Cleanup(src.Close)
	return src
}

// A run is a source that is being consumed.
type run struct {
	t          *testing.T
	messages   chan record.Message
	assignment source.Assignment // set before the first message
	ended      chan struct{}
	err        error
	stop       func()
}

func consume(t *testing.T, src *testSource) *run {
	ctx, cancel := context.WithCancel(context.Background())
	r := &run{t: t, messages: make(chan record.Message, 10_000), ended: make(chan struct{})}
	go func() {
		defer close(r.ended)
		r.err = src.Consumer(src.Task).Consume(ctx, func(ctx context.Context, a source.Assignment) error {
			for r.assignment = a; ; {
				messages, err := a.Poll(ctx)
				if ctx.Err() != nil {
					return nil
				} else if err != nil {
					return err
				}
				for _, m := range messages {
					r.messages <- m
				}
			}
		})
	}()
	r.stop = sync.OnceFunc(func() {
		cancel()
		<-r.ended
	})
	t.Cleanup(r.stop)
	return r
}

func (r *run) next() record.Message {
	r.t.Helper()
	select {
	case m := <-r.messages:
		return m
	case <-r.ended:
		r.t.Fatal("the source ended: ", r.err)
	case <-time.After(timeout):
		r.t.Fatal("no message came")
	}
	return record.Message{}
}

// finish takes the next messages, which must have these values, and marks them done.
func (r *run) finish(values ...string) {
	r.t.Helper()
	for _, value := range values {
		m := r.next()
		require.Equal(r.t, value, string(m.Value))
		r.assignment.Done(&m)
	}
}

func (r *run) failure() error {
	select {
	case <-r.ended:
	case <-time.After(timeout):
	}
	r.stop()
	return r.err
}

func texts(values ...string) (messages []testenv.Message) {
	for _, value := range values {
		messages = append(messages, testenv.KV("", value))
	}
	return messages
}

func awaitOffsets(t *testing.T, src *testSource, want ...int64) {
	t.Helper()
	testenv.Eventually(t, timeout, func() error {
		offsets, err := src.Committed(t.Context())
		var got []int64
		for _, o := range offsets {
			got = append(got, *o.Next)
		}
		if err == nil && fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("the offsets are %v, not %v", got, want)
		}
		return err
	})
}

func TestEveryCodecWithKeysAndTimes(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.Start(t)
	topic := cluster.NewTopic(t, 1)
	for codec := range fluviotest.Zstd + 1 {
		cluster.Produce(t, topic, 0, codec, testenv.KV("key", fmt.Sprint("codec ", codec)), testenv.KV("", ""))
	}
	r := consume(t, newSource(t, cluster.Addr, topic, nil))
	for codec := range int64(fluviotest.Zstd) + 1 {
		keyed, bare := r.next(), r.next()
		require.Equal(t, record.Message{Topic: topic, Offset: 2 * codec, Timestamp: keyed.Timestamp, Key: []byte("key"), Value: fmt.Append(nil, "codec ", codec)}, keyed)
		require.WithinDuration(t, time.Now(), keyed.Timestamp, time.Hour)
		require.Nil(t, bare.Key)
		require.Equal(t, []byte{}, bare.Value)
	}
	r = consume(t, newSource(t, cluster.Addr, topic, map[string]string{"fluvio.empty.is.tombstone": "true", "fluvio.consumer.id": "other"}))
	r.next()
	require.Nil(t, r.next().Value)
}

func TestOnlyWhatIsDoneIsCommittedAndARestartGoesOnFromThere(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.Start(t)
	topic := cluster.NewTopic(t, 1)
	cluster.Produce(t, topic, 0, fluviotest.Gzip, texts("a", "b", "c", "d")...)
	src := newSource(t, cluster.Addr, topic, nil)
	r := consume(t, src)
	r.finish("a", "b")
	r.next()
	r.stop()
	awaitOffsets(t, src, 2)
	backlog, err := src.Backlog(t.Context())
	require.NoError(t, err)
	require.Equal(t, []source.Span{{Topic: topic, Next: 2, End: 4}}, backlog.Partitions)

	r = consume(t, src)
	r.finish("c", "d")
	cluster.Produce(t, topic, 0, fluviotest.Plain, texts("e")...)
	r.finish("e")
	awaitOffsets(t, src, 5)
	r.stop()

	require.NoError(t, src.Alter(t.Context(), []source.Offset{{Topic: topic, Next: new(int64(3))}}))
	r = consume(t, src)
	r.finish("d", "e")
	r.stop()
	require.NoError(t, src.Reset(t.Context()))
	awaitOffsets(t, src)
	consume(t, src).finish("a")
}

func TestTheStartIsDecidedOnce(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.Start(t)
	for _, c := range []struct {
		start        string
		before, want []string
	}{
		{"end", nil, nil}, {"END", []string{"a"}, nil}, {"end-2", []string{"a", "b", "c"}, []string{"b", "c"}}, {"end - 9", []string{"a"}, []string{"a"}},
	} {
		topic := cluster.NewTopic(t, 1)
		if c.before != nil {
			cluster.Produce(t, topic, 0, fluviotest.Plain, texts(c.before...)...)
		}
		src := newSource(t, cluster.Addr, topic, map[string]string{"fluvio.start": c.start})
		r := consume(t, src)
		awaitOffsets(t, src, int64(len(c.before)-len(c.want)))
		r.stop()
		cluster.Produce(t, topic, 0, fluviotest.Plain, texts("meanwhile")...)
		consume(t, src).finish(append(c.want, "meanwhile")...)
	}
}

func TestTasksShareThePartitions(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.Start(t)
	topic := cluster.NewTopic(t, 5)
	for partition := range 5 {
		cluster.Produce(t, topic, partition, fluviotest.Plain, texts("a")...)
	}
	var read []int32
	for task := range int32(2) {
		src := newSource(t, cluster.Addr, topic, map[string]string{"fluvio.partitions": "0, 1, 2, 3"})
		src.Slots = share(func(slot int32) bool { return slot%2 == task })
		r := consume(t, src)
		read = append(read, r.next().Partition, r.next().Partition)
	}
	require.ElementsMatch(t, []int32{0, 1, 2, 3}, read)
	awaitOffsets(t, newSource(t, cluster.Addr, topic, nil), 0, 0, 0, 0)
}

func TestBatchesThatAFetchCutsOrCannotHold(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.Start(t)
	topic := cluster.NewTopic(t, 1)
	var values []string
	for i, size := range []int{700_000, 700_000, 3_000_000, 10} {
		values = append(values, strings.Repeat(fmt.Sprint(i), size))
		cluster.Produce(t, topic, 0, fluviotest.Plain, texts(values[i])...)
	}
	consume(t, newSource(t, cluster.Addr, topic, nil)).finish(values...)
}

func TestATopicThatComesLateOrIsCreatedAgainIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.Start(t)
	topic := cluster.NewTopic(t, 1)
	cluster.Produce(t, topic, 0, fluviotest.Plain, texts("a", "b")...)
	src := newSource(t, cluster.Addr, topic, nil)
	src.OnGap = func(int64) {}
	r := consume(t, src)
	r.finish("a", "b")
	awaitOffsets(t, src, 2)
	cluster.DeleteTopic(t, topic)
	awaitOffsets(t, src)
	cluster.CreateTopic(t, topic, 2)
	cluster.Produce(t, topic, 0, fluviotest.Plain, texts("x", "y", "z")...)
	r.finish("x", "y", "z")
	cluster.Produce(t, topic, 1, fluviotest.Plain, texts("other")...)
	r.finish("other")
	awaitOffsets(t, src, 3, 1)
}

func TestAMovedLeaderAndLostConnectionsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.StartFake(t, nil)
	topic := cluster.NewTopic(t, 1)
	src := newSource(t, cluster.Addr, topic, nil)
	r := consume(t, src)
	for i, fault := range []func(){func() {}, cluster.MoveLeader, cluster.DropConnections, cluster.MoveLeader} {
		fault()
		cluster.Produce(t, topic, 0, fluviotest.Plain, texts(fmt.Sprint(i))...)
		r.finish(fmt.Sprint(i))
		awaitOffsets(t, src, int64(i+1))
	}
}

func TestAGapOrADamagedBatchIsNeverPassedInSilence(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.StartFake(t, nil)
	topic := cluster.NewTopic(t, 1)
	cluster.Produce(t, topic, 0, fluviotest.Plain, texts("a", "b", "c")...)
	src := newSource(t, cluster.Addr, topic, nil)
	require.NoError(t, src.Alter(t.Context(), []source.Offset{{Topic: topic, Next: new(int64(1))}}))
	cluster.Evict(topic, 0)
	cluster.Produce(t, topic, 0, fluviotest.Plain, texts("d")...)
	require.ErrorContains(t, consume(t, src).failure(), "offsets 1 to 2 of topic "+topic)

	var lost int64
	src.OnGap = func(offsets int64) { lost = offsets }
	r := consume(t, src)
	r.finish("d")
	require.Equal(t, int64(2), lost)
	damaged := fluviotest.Batch(t, fluviotest.Plain, texts("text")...)
	damaged[len(damaged)-2] ^= 1
	cluster.Append(topic, 0, damaged)
	require.ErrorContains(t, r.failure(), "offsets 4 to 4 in topic "+topic+", partition 0 cannot be read: its checksum is wrong")
	awaitOffsets(t, src, 4)
}

func TestATopicThatIsCreatedAgainAfterAGapIsRead(t *testing.T) {
	t.Parallel()
	cluster := fluviotest.StartFake(t, nil)
	topic := cluster.NewTopic(t, 1)
	cluster.Produce(t, topic, 0, fluviotest.Plain, texts("a")...)
	src := newSource(t, cluster.Addr, topic, nil)
	var outage sync.Mutex
	var lost atomic.Int64
	src.OnGap = func(offsets int64) { lost.Add(offsets) }
	src.Stall = func(_ any, cause error) {
		if cause != nil {
			outage.Lock()
			defer outage.Unlock()
		}
	}
	r := consume(t, src)
	r.finish("a")
	awaitOffsets(t, src, 1)
	outage.Lock()
	cluster.DropConnections()
	cluster.Append(topic, 0, fluviotest.Batch(t, fluviotest.Plain, texts("lost")...))
	cluster.Evict(topic, 0)
	outage.Unlock()
	require.Eventually(t, func() bool { return lost.Load() > 0 }, timeout, 10*time.Millisecond)

	cluster.DeleteTopic(t, topic)
	awaitOffsets(t, src)
	cluster.CreateTopic(t, topic, 1)
	cluster.Produce(t, topic, 0, fluviotest.Plain, texts("x")...)
	r.finish("x")
}

func TestConfigFaultsNameTheirKey(t *testing.T) {
	for fault, config := range map[string]map[string]string{
		"fluvio.address: use host:port":       {"fluvio.address": "http://localhost:9003"},
		"fluvio.profile: set this or":         {"fluvio.address": "a:1", "fluvio.profile": "local"},
		"fluvio.address: a profile has its":   {"fluvio.tls": "true"},
		"fluvio.tls: set this to true":        {"fluvio.address": "a:1", "fluvio.tls.domain": "fluvio.local"},
		"fluvio.start: use beginning, end":    {"fluvio.start": "100"},
		"fluvio.partitions: list partitions ": {"fluvio.partitions": "0-3"},
	} {
		p := configparser.New(config)
		fluvio.Plugin.New(p, source.Connector{Name: "name"})
		require.ErrorContains(t, p.Err(), fault)
	}
}
