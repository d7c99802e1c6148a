// Package membership speaks Kafka's classic group protocol (join, sync, heartbeat and leave) for
// a group whose members are not consumers. What the members tell each other is opaque to it.
package membership

import (
	"context"
	"errors"
	"time"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient"
)

// The coordinator's answers that a member must act on. Test for them with [errors.Is].
var (
	// ErrRebalancing says that the member must join again.
	ErrRebalancing error = sarama.ErrRebalanceInProgress
	// ErrOldGeneration says that the group has rebalanced since the member joined.
	ErrOldGeneration error = sarama.ErrIllegalGeneration
	// ErrIDRequired says that the member must join again, with the ID that came with this error.
	ErrIDRequired error = sarama.ErrMemberIdRequired
	// ErrUnknownMember says that the group has removed the member.
	ErrUnknownMember error = sarama.ErrUnknownMemberId
	// ErrOtherProtocol says that the group's members speak another protocol.
	ErrOtherProtocol error = sarama.ErrInconsistentGroupProtocol
)

// Config describes a group and one member's timeouts.
type Config struct {
	Kafka                            kafkaclient.Options
	ClientID, Group                  string
	ProtocolType, Protocol           string
	SessionTimeout, RebalanceTimeout time.Duration
}

// A Client is one member's connection to its group's coordinator. It may be used from several goroutines.
type Client struct {
	config Config
	// A join blocks its connection, and heartbeats must go on meanwhile.
	joins, heartbeats *kafkaclient.Client
}

// Open returns a client, which the caller must close.
func Open(config Config) (*Client, error) {
	heartbeats, err := kafkaclient.Open(config.Kafka, config.ClientID, nil)
	if err != nil {
		return nil, err
	}
	joins, err := kafkaclient.Open(config.Kafka, config.ClientID, func(c *sarama.Config) { c.Net.ReadTimeout += config.SessionTimeout })
	if err != nil {
		heartbeats.Close()
		return nil, err
	}
	return &Client{config: config, joins: joins, heartbeats: heartbeats}, nil
}

// Close releases the connections.
func (c *Client) Close() {
	c.joins.Close()
	c.heartbeats.Close()
}

// CheckProtocol returns [ErrOtherProtocol] if the group has members of another kind. It does not join the group.
func (c *Client) CheckProtocol(ctx context.Context) error {
	groups, err := kafkaclient.AskCoordinator(ctx, c.heartbeats, c.config.Group, func(b *sarama.Broker) ([]*sarama.GroupDescription, sarama.KError, error) {
		response, err := b.DescribeGroups(&sarama.DescribeGroupsRequest{Version: 4, Groups: []string{c.config.Group}})
		if err != nil || len(response.Groups) == 0 {
			return nil, sarama.ErrNoError, err
		}
		return response.Groups, response.Groups[0].Err, nil
	})
	for _, g := range groups {
		// The protocol is empty during a rebalance. A mismatch then shows at the join.
		differs := g.ProtocolType != c.config.ProtocolType || g.Protocol != "" && g.Protocol != c.config.Protocol
		if len(g.Members) > 0 && differs {
			return ErrOtherProtocol
		}
	}
	if errors.Is(err, sarama.ErrGroupIDNotFound) {
		return nil
	}
	return err
}

// A Generation is the result of a join.
type Generation struct {
	ID       int32
	MemberID string
	Leader   bool
	// Members holds the metadata that each member joined with, by member ID. Only the leader gets it.
	Members map[string][]byte
}

// Join blocks until all members have joined. memberID is empty for a new member.
// With [ErrIDRequired] the result holds the ID to join with.
func (c *Client) Join(ctx context.Context, memberID string, metadata []byte) (Generation, error) {
	request := &sarama.JoinGroupRequest{
		Version: 5, GroupId: c.config.Group, MemberId: memberID, ProtocolType: c.config.ProtocolType,
		SessionTimeout: int32(c.config.SessionTimeout.Milliseconds()), RebalanceTimeout: int32(c.config.RebalanceTimeout.Milliseconds()),
	}
	request.AddGroupProtocol(c.config.Protocol, metadata)
	return kafkaclient.AskCoordinator(ctx, c.joins, c.config.Group, func(b *sarama.Broker) (Generation, sarama.KError, error) {
		response, err := b.JoinGroup(request)
		if err != nil {
			return Generation{}, sarama.ErrNoError, err
		}
		generation := Generation{ID: response.GenerationId, MemberID: response.MemberId, Leader: response.LeaderId == response.MemberId, Members: map[string][]byte{}}
		for _, member := range response.Members {
			generation.Members[member.MemberId] = member.Metadata
		}
		return generation, response.Err, nil
	})
}

// Sync returns the member's assignment. The leader passes every member's, by member ID, and the others pass nil.
func (c *Client) Sync(ctx context.Context, generation Generation, assignments map[string][]byte) ([]byte, error) {
	request := &sarama.SyncGroupRequest{Version: 3, GroupId: c.config.Group, GenerationId: generation.ID, MemberId: generation.MemberID}
	for memberID, assignment := range assignments {
		request.AddGroupAssignment(memberID, assignment)
	}
	return kafkaclient.AskCoordinator(ctx, c.joins, c.config.Group, func(b *sarama.Broker) ([]byte, sarama.KError, error) {
		response, err := b.SyncGroup(request)
		if err != nil {
			return nil, sarama.ErrNoError, err
		}
		return response.MemberAssignment, response.Err, nil
	})
}

// Heartbeat tells the coordinator that the member is alive.
func (c *Client) Heartbeat(ctx context.Context, memberID string, generation int32) error {
	return c.heartbeats.Heartbeat(ctx, c.config.Group, memberID, generation)
}

// Leave removes the member from the group, so that the others need not wait for its session to end.
func (c *Client) Leave(ctx context.Context, memberID string) error {
	request := &sarama.LeaveGroupRequest{Version: 2, GroupId: c.config.Group, MemberId: memberID}
	_, err := kafkaclient.AskCoordinator(ctx, c.heartbeats, c.config.Group, func(b *sarama.Broker) (*sarama.LeaveGroupResponse, sarama.KError, error) {
		response, err := b.LeaveGroup(request)
		return response, sarama.ErrNoError, err
	})
	return err
}
