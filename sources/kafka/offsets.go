package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/source"
)

// ErrGroupActive says that offsets cannot change while the group has members.
var ErrGroupActive = errors.New("the consumer group still has members")

// A Group is a consumer group, seen from outside.
type Group struct {
	Client *kafkaclient.Client
	Name   string
}

// Offsets returns the committed offsets, in order.
func (g Group) Offsets(ctx context.Context) ([]source.Offset, error) {
	var offsets []source.Offset
	err := g.Client.Admin(ctx, func(admin sarama.ClusterAdmin) error {
		response, err := admin.ListConsumerGroupOffsets(g.Name, nil)
		if err != nil {
			return err
		}
		for topic, partitions := range response.Blocks {
			for index, block := range partitions {
				if block.Offset >= 0 {
					offsets = append(offsets, source.Offset{Topic: topic, Partition: index, Next: &block.Offset})
				}
			}
		}
		slices.SortFunc(offsets, func(a, b source.Offset) int {
			return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
		})
		return kafkaclient.Code(response.Err)
	})
	if err != nil {
		return nil, groupError(err)
	}
	return offsets, nil
}

// Alter sets the offsets that have a Next, and deletes the others.
func (g Group) Alter(ctx context.Context, offsets []source.Offset) error {
	return groupError(g.Client.Admin(ctx, func(admin sarama.ClusterAdmin) error {
		set := map[string]map[int32]sarama.OffsetAndMetadata{}
		for _, o := range offsets {
			if o.Next == nil {
				if err := admin.DeleteConsumerGroupOffset(g.Name, o.Topic, o.Partition); err != nil && !errors.Is(err, sarama.ErrGroupIDNotFound) {
					return fmt.Errorf("partition %d of %s: %w", o.Partition, o.Topic, err)
				}
				continue
			}
			if set[o.Topic] == nil {
				set[o.Topic] = map[int32]sarama.OffsetAndMetadata{}
			}
			set[o.Topic][o.Partition] = sarama.OffsetAndMetadata{Offset: *o.Next, LeaderEpoch: -1}
		}
		if len(set) == 0 {
			return nil
		}
		response, err := admin.AlterConsumerGroupOffsets(g.Name, set, nil)
		if err != nil {
			return err
		}
		for topic, partitions := range response.Errors {
			for index, code := range partitions {
				if code != sarama.ErrNoError {
					return fmt.Errorf("partition %d of %s: %w", index, topic, code)
				}
			}
		}
		return nil
	}))
}

// Reset deletes the group, and with it every offset.
func (g Group) Reset(ctx context.Context) error {
	return groupError(g.Client.Admin(ctx, func(admin sarama.ClusterAdmin) error { return admin.DeleteConsumerGroup(g.Name) }))
}

func groupError(err error) error {
	switch {
	case errors.Is(err, sarama.ErrGroupIDNotFound):
		return nil
	case errors.Is(err, sarama.ErrUnknownMemberId), errors.Is(err, sarama.ErrNonEmptyGroup), errors.Is(err, sarama.ErrGroupSubscribedToTopic),
		errors.Is(err, sarama.ErrIllegalGeneration), errors.Is(err, sarama.ErrRebalanceInProgress):
		return ErrGroupActive
	default:
		return err
	}
}

// Idle reports whether the group has no members.
func (g Group) Idle(ctx context.Context) (bool, error) {
	var members int
	err := g.Client.Admin(ctx, func(admin sarama.ClusterAdmin) error {
		groups, err := admin.DescribeConsumerGroups([]string{g.Name})
		for _, group := range groups {
			members += len(group.Members)
			err = errors.Join(err, kafkaclient.Code(group.Err))
		}
		return err
	})
	if err != nil {
		return errors.Is(err, sarama.ErrGroupIDNotFound), groupError(err)
	}
	return members == 0, nil
}
