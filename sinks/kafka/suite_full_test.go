//go:build full

package kafka_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func TestFullTheSuiteOnApacheKafka(t *testing.T) { runSuite(t, testenv.RealKafka(t)) }

func TestFullARecordThatIsTooLargeFailsAlone(t *testing.T) { testTooLarge(t, testenv.RealKafka(t)) }

func TestFullTheIndexFollowsTheTopic(t *testing.T) { testIndex(t, testenv.RealKafka(t)) }

func TestFullACompactedTopicRefusesOnlyRecordsWithoutAKey(t *testing.T) {
	p := newPipe(t, testenv.RealKafka(t), keys{"output.topic.cleanup": "compact"})
	bad, err := p.Try(kv("a", `{}`), kv("", `{}`), kv("b", `{}`))
	require.NoError(t, err)
	require.Len(t, bad, 1)
	require.ErrorContains(t, bad[1], "without a key")
	require.Equal(t, []string{"a {}", "b {}"}, p.lines())
}
