package sandbox

import (
	"context"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"vecsink/test/tcpproxy"
)

func TestMembersThatDieWhileTheyJoinLeaveTheGroup(t *testing.T) {
	broker, err := StartBroker(0)
	require.NoError(t, err)
	defer broker.Close()
	network, err := tcpproxy.Start(broker.Addr)
	require.NoError(t, err)
	defer network.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()

	join := func(address string, session time.Duration) {
		conn := sarama.NewBroker(address)
		require.NoError(t, conn.Open(sarama.NewConfig()))
		t.Cleanup(func() { _ = conn.Close() })
		request := &sarama.JoinGroupRequest{Version: 1, GroupId: "g", ProtocolType: "consumer", SessionTimeout: int32(session.Milliseconds()), RebalanceTimeout: 3_600_000}
		request.AddGroupProtocol("range", nil)
		go func() { _, _ = conn.JoinGroup(request) }()
	}
	members := func(n int) *kfake.GroupInfo {
		info, err := broker.WaitGroupInfo(ctx, "g", func(g *kfake.GroupInfo) bool { return g != nil && len(g.Members) == n })
		require.NoError(t, err, "waiting for %d members", n)
		return info
	}
	join(broker.Addr, 4*time.Minute) // the others wait for this one to join again
	first := members(1).Members[0].MemberID
	const doomed = 8 // without the wait, each is forgotten by even chance
	for range doomed {
		join(network.Addr, 200*time.Millisecond)
	}
	members(1 + doomed)
	network.SetDown(true)

	conn := sarama.NewBroker(broker.Addr)
	require.NoError(t, conn.Open(sarama.NewConfig()))
	defer conn.Close()
	_, err = conn.LeaveGroup(&sarama.LeaveGroupRequest{GroupId: "g", MemberId: first})
	require.NoError(t, err)
	members(0)
}
