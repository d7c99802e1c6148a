package kafka_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"vecsink/internal/source"
)

func TestOnlyWhatIsDoneIsCommittedAndARestartGoesOnFromThere(t *testing.T) {
	f := newFixture(t, 1, nil)
	f.produce(0, "a", "b", "c")
	first := f.start(nil)
	require.Equal(t, []source.Offset{{Topic: topic}}, receive(t, first.sessions).Partitions())
	first.finish("a", "b")
	first.take("c")
	first.stop()
	require.NoError(t, receive(t, first.ended))
	require.Equal(t, map[int32]int64{0: 2}, f.broker.Committed(t, group, topic))

	second := f.start(nil)
	require.Equal(t, []source.Offset{{Topic: topic, Next: new(int64(2))}}, receive(t, second.sessions).Partitions())
	second.finish("c")
	f.awaitCommitted(3)
}

func TestAPartitionMovesOnlyAfterItsOwnerHasFinished(t *testing.T) {
	f := newFixture(t, 2, nil)
	f.produce(0, "a")
	f.produce(1, "a")
	inFlight := make(chan []delivered, 1)
	first := f.start(func(s *session) {
		select {
		case messages := <-inFlight:
			time.Sleep(300 * time.Millisecond) // a slow write, which the rebalance must wait for
			for _, m := range messages {
				s.Done(&m.Message)
			}
		default:
		}
	})
	inFlight <- []delivered{first.take("a"), first.take("a")}
	before := receive(t, first.sessions)

	second := f.start(nil)
	taken := receive(t, second.sessions).Partitions()
	require.Len(t, taken, 1)
	require.Equal(t, new(int64(1)), taken[0].Next)
	require.ErrorIs(t, context.Cause(before.ctx), context.Canceled, "the partitions were handed over, not lost")
}

func TestTheNextOwnerLearnsHowLongWritesMayStillLand(t *testing.T) {
	f := newFixture(t, 1, nil)
	f.connector.LateWindow = time.Hour
	own := func(onEnd func(*session)) (inherited time.Duration) {
		f.produce(0, "a")
		k := f.start(onEnd)
		defer k.stop()
		k.finish("a")
		lease := receive(t, k.sessions).Lease()
		require.True(t, lease.Held())
		require.Equal(t, time.Hour, lease.Window())
		return lease.Inherited()
	}
	handOver := func(after time.Duration) func(*session) {
		return func(s *session) { s.Lease().HandOver(time.Now().Add(after)) }
	}
	require.Zero(t, own(nil))
	require.Equal(t, time.Hour, own(handOver(20*time.Minute)), "an owner that says nothing leaves a whole window")
	require.InDelta(t, 20, own(handOver(0)).Minutes(), 1)
	require.Zero(t, own(nil))
}

func TestTheLateWindowIsCommittedBeforeTheFirstRecordIsHandedOn(t *testing.T) {
	f := newFixture(t, 1, nil)
	f.connector.LateWindow, f.connector.CommitInterval = time.Hour, time.Hour
	f.produce(0, "a")
	f.start(nil).take("a")
	f.admin(func(admin sarama.ClusterAdmin) error {
		commits, err := admin.ListConsumerGroupOffsets(group, map[string][]int32{topic: {0}})
		require.NoError(t, err)
		require.Zero(t, commits.GetBlock(topic, 0).Offset)
		require.Contains(t, commits.GetBlock(topic, 0).Metadata, `"unsettled_ms":3600000`)
		return nil
	})
}

func TestAMemberThatTheGroupHasDroppedLosesItsLease(t *testing.T) {
	f := newFixture(t, 1, nil)
	s := receive(t, f.start(nil).sessions)
	f.broker.Cluster.ControlKey(kmsg.Heartbeat.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		f.broker.Cluster.KeepControl()
		response := r.ResponseKind().(*kmsg.HeartbeatResponse)
		response.ErrorCode = kerr.UnknownMemberID.Code
		return response, nil, true
	})
	receive(t, s.ctx.Done())
	require.ErrorIs(t, context.Cause(s.ctx), source.ErrAssignmentLost)
}

func TestAbortedRecordsAreLeftOutAndTheOffsetPassesThem(t *testing.T) {
	f := newFixture(t, 1, nil)
	f.transact(true, "committed")
	f.transact(false, "aborted")
	k := f.start(nil)
	k.finish("committed")
	f.awaitCommitted(4)
	require.Empty(t, k.messages)
}

func TestTheEndIsChosenOnceAndAnAddedPartitionIsReadWhole(t *testing.T) {
	f := newFixture(t, 1, keys{"auto.offset.reset": "latest"})
	f.produce(0, "history")
	k := f.start(nil)
	f.awaitCommitted(1)
	k.stop()

	f.produce(0, "meanwhile")
	f.broker.GrowTopic(t, topic, 2)
	f.produce(1, "meanwhile")
	f.start(nil).finish("meanwhile", "meanwhile")
}

func TestRecordsThatExpiredUnreadFailTheTaskUnlessItIsToldToGoOn(t *testing.T) {
	f := newFixture(t, 1, nil)
	f.produce(0, "a")
	k := f.start(nil)
	k.finish("a")
	k.stop()
	f.produce(0, "lost", "lost", "b")
	f.expireBefore(3)
	require.ErrorContains(t, receive(t, f.start(nil).ended), "offsets 1 to 2 of topic items, partition 0, were removed")

	var lost atomic.Int64
	f.task.OnGap = func(offsets int64) { lost.Add(offsets) }
	f.start(nil).finish("b")
	require.EqualValues(t, 2, lost.Load())
}

func TestATopicThatWasCreatedAgainFailsTheTaskUnlessItIsToldToGoOn(t *testing.T) {
	f := newFixture(t, 1, nil)
	f.task.Checkpoints = new(checkpoints)
	f.produce(0, "old")
	k := f.start(nil)
	k.finish("old")
	k.stop()
	f.admin(func(admin sarama.ClusterAdmin) error { return admin.DeleteTopic(topic) })
	f.produce(0, "a", "b")
	require.ErrorAs(t, receive(t, f.start(nil).ended), new(*source.LogChangedError))

	f.task.OnGap = func(int64) {}
	f.start(nil).finish("a", "b")
}

func TestACheckpointStandsForOffsetsThatKafkaHasRemoved(t *testing.T) {
	f := newFixture(t, 1, keys{"auto.offset.reset": "latest"})
	f.task.Checkpoints = new(checkpoints)
	k := f.start(nil)
	f.awaitCommitted(0)
	f.produce(0, "a")
	k.finish("a")
	k.stop()
	f.produce(0, "meanwhile")
	f.admin(func(admin sarama.ClusterAdmin) error { return admin.DeleteConsumerGroup(group) })
	f.start(nil).finish("meanwhile")
}
