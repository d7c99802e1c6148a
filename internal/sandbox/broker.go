package sandbox

import (
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"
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

// forJavaClients keeps CreateTopics below version 5. From that on the answer lists the topic's configs, and the embedded
// broker gives them a source of -1. Java's admin client fails on that, so Kafka Connect could not start.
func forJavaClients() kfake.Opt {
	const createTopics, lastWithoutConfigs = 19, 4
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(createTopics, lastWithoutConfigs)
	return kfake.MaxVersions(versions)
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
