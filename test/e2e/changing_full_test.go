//go:build full

package e2e

import (
	"testing"

	"vecsink/test/testenv"
)

func TestFullARecreatedTopicIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	recreateTheTopic(streamOn(t, testenv.RealKafka(t), testenv.Weaviate(t), 1))
}
