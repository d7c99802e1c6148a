package kafkaclient

import (
	"runtime"

	"github.com/IBM/sarama"
)

// openedBrokers hands out a broker only once its connection has been made or has failed.
// sarama marks a broker as opened before it starts to connect, and a second caller who comes
// between the two would be told that it is not connected.
type openedBrokers struct{ sarama.Client }

func (c openedBrokers) opened(b *sarama.Broker) *sarama.Broker {
	for b != nil && !c.Closed() {
		if connected, err := b.Connected(); connected || err != nil {
			break
		}
		_ = b.Open(c.Config()) // in case it has been closed since
		runtime.Gosched()
	}
	return b
}

func (c openedBrokers) Leader(topic string, partition int32) (*sarama.Broker, error) {
	b, _, err := c.LeaderAndEpoch(topic, partition)
	return b, err
}

func (c openedBrokers) LeaderAndEpoch(topic string, partition int32) (*sarama.Broker, int32, error) {
	b, epoch, err := c.Client.LeaderAndEpoch(topic, partition)
	return c.opened(b), epoch, err
}

func (c openedBrokers) Coordinator(group string) (*sarama.Broker, error) {
	b, err := c.Client.Coordinator(group)
	return c.opened(b), err
}

func (c openedBrokers) Controller() (*sarama.Broker, error) {
	b, err := c.Client.Controller()
	return c.opened(b), err
}

func (c openedBrokers) LeastLoadedBroker() *sarama.Broker {
	return c.opened(c.Client.LeastLoadedBroker())
}
