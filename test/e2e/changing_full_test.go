//go:build full

package e2e

import "testing"

func TestFullARecreatedTopicFailsTheTaskUntilTheUserChooses(t *testing.T) {
	recreateTheTopic(newRealStream(t), ownCluster(t))
}
