package testenv

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"vecsink/internal/sandbox"
)

// NewWeaviateCluster starts three nodes, named node1 to node3, with extra NAME=value
// settings. Every collection gets a replica on each.
func NewWeaviateCluster(t testing.TB, env ...string) []*Store {
	t.Helper()
	const size = 3
	// Places in a node's port block. Weaviate needs the Raft ports to be neighbours.
	const raftPort, raftRPCPort, gossipPort = 0, 1, 2
	var ports [size]*sandbox.PortBlock
	var voters, peers []string
	for i := range ports {
		var err error
		ports[i], err = sandbox.ReservePorts()
		require.NoError(t, err)
		t.Cleanup(ports[i].Close)
		voters = append(voters, fmt.Sprintf("node%d:%d", i+1, ports[i].Port(raftPort)))
		peers = append(peers, fmt.Sprintf("127.0.0.1:%d", ports[i].Port(gossipPort)))
	}

	password := rand.Text()
	nodes := make([]*Store, size)
	var starts errgroup.Group // no node is ready until they have all met
	for i := range nodes {
		own := []string{
			fmt.Sprint("CLUSTER_HOSTNAME=node", i+1),
			fmt.Sprint("RAFT_PORT=", ports[i].Port(raftPort)),
			fmt.Sprint("RAFT_INTERNAL_RPC_PORT=", ports[i].Port(raftRPCPort)),
			fmt.Sprint("RAFT_BOOTSTRAP_EXPECT=", size),
			fmt.Sprint("REPLICATION_MINIMUM_FACTOR=", size),
			"RAFT_JOIN=" + strings.Join(voters, ","),
			"CLUSTER_JOIN=" + strings.Join(peers, ","),
			"CLUSTER_BASIC_AUTH_PASSWORD=" + password,
		}
		starts.Go(func() error {
			server, err := startWeaviate(t.Context(), slices.Concat(own, clusterAPI(ports[i].Port(gossipPort)), env)...)
			if err == nil {
				t.Cleanup(server.Close)
				nodes[i] = &Store{server}
			}
			return err
		})
	}
	require.NoError(t, starts.Wait())
	for _, node := range nodes {
		node.AwaitNodes(t, size)
	}
	return nodes
}

// clusterAPI returns the settings with which a node gossips on a port, and takes its peers' calls on the next.
func clusterAPI(gossipPort int) []string {
	return []string{
		fmt.Sprint("CLUSTER_GOSSIP_BIND_PORT=", gossipPort),
		fmt.Sprint("CLUSTER_ADVERTISE_PORT=", gossipPort), // or old releases advertise their default
		fmt.Sprint("CLUSTER_DATA_BIND_PORT=", gossipPort+1),
	}
}

// AwaitNodes returns once this node of a cluster sees that many healthy ones.
func (s *Store) AwaitNodes(t testing.TB, count int) {
	t.Helper()
	Eventually(t, Timeout, func() error {
		var reply struct{ Nodes []struct{ Status string } }
		if err := s.call(t, http.MethodGet, "/v1/nodes", nil, &reply); err != nil {
			return err
		}
		healthy := 0
		for _, node := range reply.Nodes {
			if node.Status == "HEALTHY" {
				healthy++
			}
		}
		if healthy != count {
			return fmt.Errorf("the nodes are %v", reply.Nodes)
		}
		return nil
	})
}
