package kafka

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestANoteKeepsItsStoredForm(t *testing.T) {
	const stored = `{"vecsink":1,"cluster":"c","topic_id":"a","partitions":3,"unsettled_ms":20000}`
	shape := topicShape{Cluster: "c", ID: "a", Partitions: 3}
	assert.Equal(t, stored, shape.note(20*time.Second)) //nolint:testifylint // the very bytes
	assert.Equal(t, note{1, shape, 20_000, nil}, parseNote(stored))
	assert.Equal(t, &leaderEpoch{4, 17}, parseNote(`{"vecsink":1,"leader_epoch":{"number":4,"start":17}}`).Epoch)
	for _, foreign := range []string{"", "checkpoint 7", `{"unsettled_ms":5}`, `{"vecsink":1,"unsettled_ms":"x"}`} {
		assert.Zero(t, parseNote(foreign), foreign)
	}
}

func TestOnlyAnotherIDInTheSameClusterIsANewTopic(t *testing.T) {
	old := topicShape{Cluster: "c", ID: "a"}
	assert.True(t, topicShape{Cluster: "c", ID: "b"}.replaces(old))
	assert.False(t, topicShape{Cluster: "mirror", ID: "b"}.replaces(old))
	assert.False(t, topicShape{}.replaces(old))
	assert.False(t, old.replaces(topicShape{}))
}

func TestALeaseThatHasLapsedCannotBeRenewed(t *testing.T) {
	held := &lease{until: time.Now().Add(time.Hour)}
	assert.True(t, held.Held())
	frozen := &lease{until: time.Now().Add(-time.Millisecond)}
	assert.False(t, frozen.renew(time.Now().Add(time.Hour)))
	assert.False(t, frozen.Held())
}
