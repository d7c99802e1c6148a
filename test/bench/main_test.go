//go:build full

// Package bench runs vecsink and Apache Kafka Connect in turn on one real broker, the
// same stores and the same records. docs/internals/performance.md has the method. It needs Linux.
package bench

import (
	"flag"
	"testing"

	"vecsink/test/testenv"
)

var (
	peerPath = flag.String("peer", "", "Kafka Connect's plugin.path, with the Java Weaviate connector; without it only vecsink and the ceilings run")
	search   = flag.Bool("search", false, "look for the peer's best settings again, which takes half an hour")
	rounds   = flag.Int("rounds", 3, "measured runs of each side")
	scale    = flag.Float64("scale", 1, "a factor on every number of records")
	chart    = flag.String("chart", "", "a file to draw the throughput ratios in, as SVG")
)

func TestMain(m *testing.M) {
	testenv.Main(m)
	results.print()
}
