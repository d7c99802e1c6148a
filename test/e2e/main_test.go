// Package e2e tests the built vecsink binary, as users run it, against a broker and real Weaviate.
package e2e

import (
	"testing"

	"vecsink/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
