package kafka

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestCommitMetadataKeepsItsStoredForm(t *testing.T) {
	const stored = `{"vecsink":1,"cluster":"c","topic_id":"a","partitions":3,"unsettled_ms":20000}`
	identity := topicIdentity{Cluster: "c", ID: "a", Partitions: 3}
	assert.Equal(t, stored, identity.metadata(20*time.Second, nil)) //nolint:testifylint // the very bytes
	assert.Equal(t, commitMetadata{1, identity, 20_000, nil}, parseMetadata(stored))
	assert.Equal(t, &leaderEpoch{4, 17}, parseMetadata(`{"vecsink":1,"leader_epoch":{"number":4,"start":17}}`).Epoch)
	for _, foreign := range []string{"", "checkpoint 7", `{"unsettled_ms":5}`, `{"vecsink":1,"unsettled_ms":"x"}`} {
		assert.Zero(t, parseMetadata(foreign), foreign)
	}
}

func TestOnlyAnotherIDInTheSameClusterIsANewTopic(t *testing.T) {
	old := topicIdentity{Cluster: "c", ID: "a"}
	assert.True(t, topicIdentity{Cluster: "c", ID: "b"}.replaces(old))
	assert.False(t, topicIdentity{Cluster: "mirror", ID: "b"}.replaces(old))
	assert.False(t, topicIdentity{}.replaces(old))
	assert.False(t, old.replaces(topicIdentity{}))
}

func TestALeaseThatHasLapsedCannotBeRenewed(t *testing.T) {
	held := &lease{until: time.Now().Add(time.Hour)}
	assert.True(t, held.Held())
	frozen := &lease{until: time.Now().Add(-time.Millisecond)}
	assert.False(t, frozen.renew(time.Now().Add(time.Hour)))
	assert.False(t, frozen.Held())
}
