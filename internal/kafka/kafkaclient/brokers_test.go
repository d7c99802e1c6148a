package kafkaclient

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"vecsink/internal/config/configparser"
)

func TestCallersThatShareANewConnectionAllGetIt(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "items"))
	require.NoError(t, err)
	defer cluster.Close()
	p := configparser.New(Settings{"bootstrap.servers": cluster.ListenAddrs()[0]})
	options := ParseOptions(p)
	require.NoError(t, p.Err())
	client, err := Open(options, "test", nil)
	require.NoError(t, err)
	defer client.Close()

	for range 300 {
		leader, err := client.Leader("items", 0)
		require.NoError(t, err)
		require.NoError(t, leader.Close())
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				_, err := client.fetchBlock(t.Context(), "items", 0, 0, MaxBatchBytes)
				assert.NoError(t, err)
			})
		}
		callers.Wait()
	}
}
