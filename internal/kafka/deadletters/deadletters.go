// Package deadletters writes a connector's dead letters to Kafka, whatever its source.
package deadletters

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient"
	"vecsink/record"
)

// A Producer implements [source.DeadLetters].
type Producer struct {
	Client *kafkaclient.Client
	Admin  *kafkaclient.Client // creates the topic; nil leaves that to Client
	Topic  kafkaclient.Topic

	exists bool
}

// Open implements [source.DeadLetters]. It creates the topic if that is missing.
func (d *Producer) Open(ctx context.Context) error {
	if d.exists {
		return nil
	}
	cluster, err := d.Client.Describe(ctx, d.Topic.Name)
	if err != nil {
		return err
	}
	client := d.Client
	if d.Admin != nil && len(cluster.Topics) == 1 && cluster.Topics[0].Err == sarama.ErrUnknownTopicOrPartition {
		client = d.Admin
	}
	_, err = client.EnsureTopic(ctx, d.Topic)
	d.exists = err == nil
	return err
}

// Send implements [source.DeadLetters]. Calls must not overlap.
func (d *Producer) Send(ctx context.Context, deadLetters []record.Message) error {
	if err := d.Open(ctx); err != nil {
		return err
	}
	err := d.Client.Produce(ctx, d.Topic.Name, deadLetters)
	d.exists = err == nil // it may have been deleted
	if errors.Is(err, sarama.ErrMessageSizeTooLarge) {
		return fmt.Errorf("%w; raise the topic's max.message.bytes and restart the task", err)
	}
	return err
}
