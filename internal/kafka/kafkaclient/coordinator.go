package kafkaclient

import (
	"context"

	"github.com/IBM/sarama"
)

// AskCoordinator sends one request to a group's coordinator, and returns the reply's code as an
// error. After a failure, the next request goes to whichever broker coordinates by then.
func AskCoordinator[T any](ctx context.Context, client *Client, group string, send func(*sarama.Broker) (T, sarama.KError, error)) (T, error) {
	return Call(ctx, client, func() (response T, err error) {
		coordinator, err := client.Coordinator(group)
		if err != nil {
			return response, err
		}
		response, code, err := send(coordinator)
		if err != nil {
			_ = coordinator.Close()
		}
		if err != nil || code == sarama.ErrNotCoordinatorForConsumer || code == sarama.ErrConsumerCoordinatorNotAvailable {
			_ = client.RefreshCoordinator(group) // the next request reports what is wrong
		}
		if err == nil {
			err = Code(code)
		}
		return response, err
	})
}

// Heartbeat tells a group's coordinator that the member is alive.
func (c *Client) Heartbeat(ctx context.Context, group, member string, generation int32) error {
	_, err := AskCoordinator(ctx, c, group, func(b *sarama.Broker) (struct{}, sarama.KError, error) {
		response, err := b.Heartbeat(&sarama.HeartbeatRequest{Version: 3, GroupId: group, MemberId: member, GenerationId: generation})
		if err != nil {
			return struct{}{}, sarama.ErrNoError, err
		}
		return struct{}{}, response.Err, nil
	})
	return err
}
