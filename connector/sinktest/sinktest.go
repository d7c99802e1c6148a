// Package sinktest is the suite that every sink passes. It tests what a sink can do, which may be as
// little as Open, Write and Close, and skips the rest. `go test -v` lists what was skipped, and why.
//
// The suite sees the store through the sink's own methods, so a sink's tests should also look at the
// store by other means.
package sinktest

import (
	"testing"

	"vecsink/connector"
)

// A Target is a sink with a store to write to. Only Plugin and Config are required.
type Target struct {
	Plugin connector.Plugin[connector.Sink]
	// Config returns the sink's keys, and may fill in what it needs of host. If the store is behind TCP,
	// each of its host:port addresses should go through via, so that the suite can test an outage.
	Config func(t *testing.T, host *connector.Host, via func(address string) string) map[string]string
	// Read returns what the store holds for a prepared document, or nil. It lets the suite check the
	// writes of a sink that is no [connector.Reader]. Fields must have the names that they were written with.
	Read func(doc *connector.Document) (*connector.Object, error)
	// Refuse turns a document into one that the sink or its store takes for a bad record.
	// If it is nil, a [connector.Preparer] must refuse a vector of another length than the first.
	Refuse func(doc *connector.Document)
	// Refresh returns once searches and scans see all that has been written.
	Refresh func(t *testing.T, collection string)
	// NoSkips makes a check fail where it would be skipped, so that a complete sink cannot lose a capability unnoticed.
	NoSkips bool
}

// Run runs the suite. Each test has a collection of its own.
func Run(t *testing.T, target Target) {
	for _, test := range []struct {
		name string
		run  func(*fixture)
	}{
		{"a sink that was never opened can be closed", testCloseWithoutOpen},
		{"writes and deletes are accepted, twice too", testRepeatedWrites},
		{"an upsert replaces the whole object", testUpsert},
		{"a delete removes one object, there or not", testDelete},
		{"changes keep their order, and a replay is harmless", testOrderAndReplay},
		{"a bad record fails alone", testBadRecord},
		{"an outage is transient", testOutage},
		{"an oversized batch is stored", testOversizedBatch},
		{"values keep their meaning", testTypes},
		{"names and values stay text", testSpecialCharacters},
		{"the target is created only if that is allowed", testAutoCreate},
		{"the target grows", testEvolution},
		{"a dry run changes nothing", testDryRun},
		{"a search ranks and filters", testSearch},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(newFixture(t, target)) })
	}
}
