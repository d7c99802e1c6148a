package kafkaclient

import (
	"context"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient/fetchconn"
)

// FollowEpochs makes the client's fetches from now on report to epochs, and carry the last epoch that it knows.
func (c *Client) FollowEpochs(epochs fetchconn.Epochs) { c.epochs.Store(&epochs) }

// Divergence asks the partition's leader whether its log still has what the followed epochs say comes before the
// offset. If not, it returns the latest epoch that both may share, and where that ends in the leader's log.
// Brokers before Kafka 2.7 never report one.
func (c *Client) Divergence(ctx context.Context, topic string, partition int32, offset int64) (*sarama.FetchResponseDivergingEpoch, error) {
	return Call(ctx, c, func() (*sarama.FetchResponseDivergingEpoch, error) {
		block, err := c.fetchOnce(topic, partition, offset, 1, 0)
		if err != nil {
			return nil, about(topic, err)
		}
		if !diverges(block) {
			return nil, nil
		}
		return block.DivergingEpoch, nil
	})
}

func diverges(block *sarama.FetchResponseBlock) bool {
	return block.DivergingEpoch != nil && block.DivergingEpoch.EndOffset >= 0
}
