//go:build full

// Package chaos breaks what real worker processes depend on, and checks that the store still
// ends equal to the topic. docs/reference/guarantees.md says how to run it, and what it has shown.
package chaos

import (
	"flag"
	"testing"

	"vecsink/test/testenv"
)

var (
	firstSeed = flag.Uint64("first", 1, "the first seed")
	seedCount = flag.Uint64("seeds", 4, "how many seeds to run")
	only      = flag.String("only", "", "inject only the faults whose names contain this")
	where     = flag.String("where", "", `run only the seeds whose setups contain this, such as "pgvector" or "Apache Kafka"`)
	atOnce    = flag.Int("at-once", 4, "how many runs go side by side, each with servers of its own")
)

func TestMain(m *testing.M) { testenv.Main(m) }
