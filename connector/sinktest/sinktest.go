// Package sinktest is the suite that every sink passes. It checks the contract of package
// connector through the sink's own interfaces, so a sink's tests should also look at
// the store by other means.
package sinktest

import (
	"testing"

	"vecsink/connector"
)

// A Target is a sink with a store to write to. The sink must be a [connector.Reader],
// [connector.Scanner], [connector.Previewer] and [connector.Searcher].
type Target struct {
	Plugin connector.Plugin[connector.Sink]
	// Config returns the sink's keys, and may fill in what it needs of host. Each of the
	// store's host:port addresses goes through via, so that the suite can cut it off.
	Config func(t *testing.T, host *connector.Host, via func(address string) string) map[string]string
	// Refuse turns a document into one that the sink or its store takes for a bad record.
	// If it is nil, the document gets a vector of another length.
	Refuse func(doc *connector.Document)
	// Refresh, if not nil, returns once searches and scans see all that has been written.
	Refresh func(t *testing.T, collection string)
}

// Run runs the suite. Each test has a collection of its own.
func Run(t *testing.T, target Target) {
	for _, test := range []struct {
		name string
		run  func(*fixture)
	}{
		{"an upsert replaces the whole object", testUpsert},
		{"a delete removes one object, there or not", testDelete},
		{"changes keep their order, and a replay is harmless", testOrderAndReplay},
		{"a bad record fails alone", testBadRecord},
		{"an outage is transient", testOutage},
		{"an oversized batch is stored", testOversizedBatch},
		{"values keep their meaning", testTypes},
		{"names and values stay text", testHostileText},
		{"the target is created and grows", testEvolution},
		{"a dry run changes nothing", testDryRun},
		{"a search ranks and filters", testSearch},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(newFixture(t, target)) })
	}
}
