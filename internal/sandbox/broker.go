package sandbox

import (
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// A Broker is a one-node Kafka cluster inside this process.
type Broker struct {
	*kfake.Cluster
	// Addr is the value for bootstrap.servers.
	Addr string
}

// StartBroker serves Kafka's protocol on a loopback port. Like Apache Kafka, it
// creates a topic with one partition on first use. opts override the defaults.
func StartBroker(port int, opts ...kfake.Opt) (*Broker, error) {
	listener, err := Listen("the Kafka broker", port)
	if err != nil {
		return nil, err
	}
	return StartBrokerOn(listener, opts...)
}

// StartBrokerOn is [StartBroker] on a listener, whose address is the one that clients are told.
func StartBrokerOn(listener net.Listener, opts ...kfake.Opt) (*Broker, error) {
	// The first node gets the port asked for; nodes that a test adds get their own.
	unclaimed := listener
	listen := func(network, address string) (net.Listener, error) {
		if unclaimed != nil {
			unclaimed = nil
			return newHalfOpenListener(listener), nil
		}
		added, err := net.Listen(network, address)
		if err != nil {
			return nil, err
		}
		return newHalfOpenListener(added), nil
	}
	cluster, err := kfake.NewCluster(append([]kfake.Opt{
		kfake.NumBrokers(1),
		kfake.ListenFn(listen),
		kfake.AllowAutoTopicCreation(),
		kfake.DefaultNumPartitions(1),
		kfake.GroupMinSessionTimeout(100 * time.Millisecond),
	}, opts...)...)
	if err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("start the Kafka broker: %w", err)
	}
	return &Broker{Cluster: cluster, Addr: listener.Addr().String()}, nil
}
