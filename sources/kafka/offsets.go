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

// administer makes administrative calls with a client's connections.
func administer(ctx context.Context, lazy *kafkaclient.Lazy, calls func(sarama.ClusterAdmin) error) error {
	client, err := lazy.Get()
	if err != nil {
		return err
	}
	return client.Admin(ctx, calls)
}

// Committed implements [source.Offsets].
func (c *client) Committed(ctx context.Context) ([]source.Offset, error) {
	var offsets []source.Offset
	err := administer(ctx, c.admin, func(admin sarama.ClusterAdmin) error {
		response, err := admin.ListConsumerGroupOffsets(c.group, nil)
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

// Alter implements [source.Offsets].
func (c *client) Alter(ctx context.Context, offsets []source.Offset) error {
	return groupError(administer(ctx, c.admin, func(admin sarama.ClusterAdmin) error {
		set := map[string]map[int32]sarama.OffsetAndMetadata{}
		for _, o := range offsets {
			if o.Next == nil {
				if err := admin.DeleteConsumerGroupOffset(c.group, o.Topic, o.Partition); err != nil && !errors.Is(err, sarama.ErrGroupIDNotFound) {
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
		response, err := admin.AlterConsumerGroupOffsets(c.group, set, nil)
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

// Reset implements [source.Offsets]. It deletes the group, and with it every offset.
func (c *client) Reset(ctx context.Context) error {
	return groupError(administer(ctx, c.admin, func(admin sarama.ClusterAdmin) error { return admin.DeleteConsumerGroup(c.group) }))
}

// groupError returns nil for a group that does not exist, and [source.ErrActive] for each way in which Kafka says that one has members.
func groupError(err error) error {
	switch {
	case errors.Is(err, sarama.ErrGroupIDNotFound):
		return nil
	case errors.Is(err, sarama.ErrUnknownMemberId), errors.Is(err, sarama.ErrNonEmptyGroup), errors.Is(err, sarama.ErrGroupSubscribedToTopic),
		errors.Is(err, sarama.ErrIllegalGeneration), errors.Is(err, sarama.ErrRebalanceInProgress):
		return source.ErrActive
	default:
		return err
	}
}

// Idle implements [source.Offsets].
func (c *client) Idle(ctx context.Context) (bool, error) {
	var members int
	err := administer(ctx, c.admin, func(admin sarama.ClusterAdmin) error {
		groups, err := admin.DescribeConsumerGroups([]string{c.group})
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
