package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/worker/state"
)

func (m *Member) checkGroup(ctx context.Context) error {
	groups, err := kafkaclient.AskCoordinator(ctx, m.beats, m.Group, func(b *sarama.Broker) ([]*sarama.GroupDescription, sarama.KError, error) {
		response, err := b.DescribeGroups(&sarama.DescribeGroupsRequest{Version: 4, Groups: []string{m.Group}})
		if err != nil || len(response.Groups) == 0 {
			return nil, sarama.ErrNoError, err
		}
		return response.Groups, response.Groups[0].Err, nil
	})
	for _, g := range groups {
		// The protocol is empty during a rebalance; then the join finds out.
		if len(g.Members) > 0 && (g.ProtocolType != protocolType || g.Protocol != "" && g.Protocol != protocolName) {
			return m.foreignError()
		}
	}
	if errors.Is(err, sarama.ErrGroupIDNotFound) {
		return nil
	}
	return err
}

// join goes through one rebalance.
func (m *Member) join(ctx context.Context) error {
	own := subscription{WorkerID: m.WorkerID}
	_, own.ConfigOffset = m.Work()
	m.mu.Lock()
	request := &sarama.JoinGroupRequest{
		Version: 5, GroupId: m.Group, MemberId: m.id, ProtocolType: protocolType,
		SessionTimeout: int32(m.Session.Milliseconds()), RebalanceTimeout: int32(m.Rebalance.Milliseconds()),
	}
	if m.assignment != nil {
		own.Running = m.assignment.Units
	}
	m.outdated = true
	m.mu.Unlock()
	metadata, _ := json.Marshal(own) // plain data
	request.AddGroupProtocol(protocolName, metadata)

	joined, err := kafkaclient.AskCoordinator(ctx, m.joins, m.Group, func(b *sarama.Broker) (*sarama.JoinGroupResponse, sarama.KError, error) {
		response, err := b.JoinGroup(request)
		if err != nil {
			return nil, sarama.ErrNoError, err
		}
		return response, response.Err, nil
	})
	if err == nil || errors.Is(err, sarama.ErrMemberIdRequired) {
		m.mu.Lock()
		m.id = joined.MemberId
		m.mu.Unlock()
	}
	if err == nil {
		err = m.sync(ctx, joined)
	}
	if errors.Is(err, sarama.ErrUnknownMemberId) {
		m.expelled(request.MemberId)
	}
	return err
}

func (m *Member) sync(ctx context.Context, joined *sarama.JoinGroupResponse) error {
	request := &sarama.SyncGroupRequest{Version: 3, GroupId: m.Group, GenerationId: joined.GenerationId, MemberId: joined.MemberId}
	if joined.LeaderId == joined.MemberId {
		if err := m.divide(ctx, joined, request); err != nil {
			return err
		}
	}
	sent := time.Now()
	raw, err := kafkaclient.AskCoordinator(ctx, m.joins, m.Group, func(b *sarama.Broker) ([]byte, sarama.KError, error) {
		response, err := b.SyncGroup(request)
		if err != nil {
			return nil, sarama.ErrNoError, err
		}
		return response.MemberAssignment, response.Err, nil
	})
	if err != nil {
		return err
	}
	assignment := new(Assignment)
	if err := json.Unmarshal(raw, assignment); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.generation, m.assignment, m.outdated = joined.GenerationId, assignment, false
	m.renewLease(sent)
	m.Assign(assignment)
	return nil
}

// divide is the leader's part.
func (m *Member) divide(ctx context.Context, joined *sarama.JoinGroupResponse, request *sarama.SyncGroupRequest) error {
	ctx, cancel := context.WithTimeout(ctx, m.Session)
	defer cancel()
	if err := m.Sync(ctx); err != nil {
		return err
	}
	members := slices.SortedFunc(slices.Values(joined.Members), func(a, b sarama.GroupMember) int { return strings.Compare(a.MemberId, b.MemberId) })
	running := make([][]state.Unit, len(members))
	for i, member := range members {
		var s subscription
		_ = json.Unmarshal(member.Metadata, &s) // a member that says nothing readable runs nothing
		running[i] = s.Running
	}
	units, offset := m.Work()
	sum := digest(units)
	for i, share := range Place(units, running) {
		raw, _ := json.Marshal(Assignment{Units: share, Leader: members[i].MemberId == joined.MemberId, ConfigOffset: offset, Digest: sum})
		request.AddGroupAssignment(members[i].MemberId, raw)
	}
	return nil
}

// leave spares the others the wait for this member's session to end.
func (m *Member) leave() {
	m.mu.Lock()
	request := &sarama.LeaveGroupRequest{Version: 2, GroupId: m.Group, MemberId: m.id}
	if m.lease != nil {
		m.lease.Stop()
	}
	m.mu.Unlock()
	if request.MemberId == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_, _ = kafkaclient.AskCoordinator(ctx, m.beats, m.Group, func(b *sarama.Broker) (*sarama.LeaveGroupResponse, sarama.KError, error) {
		response, err := b.LeaveGroup(request)
		return response, sarama.ErrNoError, err
	})
}
