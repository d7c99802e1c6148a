//go:build full

package testenv_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"vecsink/test/testenv"
)

func TestFullRealKafka(t *testing.T) { testKafka(t, testenv.RealKafka(t)) }

func TestFullClasspathHoldsConnect(t *testing.T) {
	classpath := testenv.KafkaClasspath(t)
	for _, jar := range []string{"connect-runtime-", "connect-json-", "connect-transforms-", "connect-file-"} {
		assert.Contains(t, classpath, jar)
	}
}
