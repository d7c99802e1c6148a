package sinktest_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/connector/sinktest"
	"vecsink/record"
)

// A memorySink has three methods, and may have one bug.
type memorySink struct {
	bug     string
	objects sync.Map
}

func (*memorySink) Open(context.Context) error { return nil }

func (*memorySink) Close() error { return nil }

func (s *memorySink) Write(_ context.Context, batch []*connector.Document) (map[int]error, error) {
	failed := map[int]error{}
	for i, doc := range batch {
		key := doc.Collection + doc.StoreID()
		_, exists := s.objects.Load(key)
		switch {
		case doc.Tenant != "" && s.bug == "fails the batch":
			return nil, connector.BadRecord.Mark(errors.New("no tenants"))
		case doc.Tenant != "":
			failed[i] = connector.BadRecord.Mark(errors.New("no tenants"))
		case doc.Delete && !exists && s.bug == "refuses a missing object":
			failed[i] = connector.BadRecord.Mark(errors.New("not found"))
		case doc.Delete && s.bug != "never deletes":
			s.objects.Delete(key)
		case !doc.Delete && (!exists || s.bug != "never updates"):
			s.objects.Store(key, &connector.Object{Collection: doc.Collection, ID: doc.StoreID(), Fields: record.Struct(doc.Fields).Detach().Fields(), Vectors: doc.Vectors})
		}
	}
	return failed, nil
}

const bugVariable, targetVariable = "SINKTEST_BUG", "SINKTEST_TARGET"

// TestAMemorySink is also what the other tests run, in a process of its own.
func TestAMemorySink(t *testing.T) {
	sink := &memorySink{bug: os.Getenv(bugVariable)}
	target := sinktest.Target{
		Plugin:  connector.Plugin[connector.Sink]{New: func(connector.Config) (connector.Sink, error) { return sink, nil }},
		Config:  func(*testing.T, *connector.Host, func(string) string) map[string]string { return nil },
		NoSkips: os.Getenv(targetVariable) == "no skips",
	}
	if os.Getenv(targetVariable) != "bare" {
		target.Refuse = func(doc *connector.Document) { doc.Tenant = "any" }
		target.Read = func(doc *connector.Document) (*connector.Object, error) {
			stored, _ := sink.objects.Load(doc.Collection + doc.StoreID())
			object, _ := stored.(*connector.Object)
			return object, nil
		}
	}
	sinktest.Run(t, target)
}

// outcomes returns the first three words of the suite's tests, by PASS, SKIP and FAIL.
func outcomes(t *testing.T, target, bug string) map[string][]string {
	cmd := exec.Command(os.Args[0], "-test.run=^TestAMemorySink$", "-test.v")
	cmd.Env = append(os.Environ(), targetVariable+"="+target, bugVariable+"="+bug)
	output, _ := cmd.Output() // it exits with 1 if a test fails
	names := map[string][]string{}
	for _, match := range regexp.MustCompile(`--- (\w+): TestAMemorySink/([a-z]+_[a-z]+_[a-z]+)[^/ ]* `).FindAllStringSubmatch(string(output), -1) {
		names[match[1]] = append(names[match[1]], match[2])
	}
	require.NotEmpty(t, names, "%s", output)
	return names
}

func TestWhatCannotBeCheckedIsSkippedOrWithNoSkipsFails(t *testing.T) {
	bare := outcomes(t, "bare", "")
	require.Equal(t, []string{"a_sink_that", "writes_and_deletes"}, bare["PASS"])
	require.Len(t, bare["SKIP"], 12)

	lacking := []string{"an_outage_is", "the_target_is", "a_dry_run", "a_search_ranks"}
	readable := outcomes(t, "", "")
	require.Equal(t, lacking, readable["SKIP"])
	require.Empty(t, readable["FAIL"])
	require.Subset(t, outcomes(t, "no skips", "")["FAIL"], lacking)
}

func TestTheSuiteFindsBugsInASinkWithThreeMethods(t *testing.T) {
	require.Contains(t, outcomes(t, "bare", "refuses a missing object")["FAIL"], "writes_and_deletes")
	require.Contains(t, outcomes(t, "", "never deletes")["FAIL"], "a_delete_removes")
	require.Contains(t, outcomes(t, "", "never updates")["FAIL"], "an_upsert_replaces")
	require.Equal(t, []string{"a_bad_record"}, outcomes(t, "", "fails the batch")["FAIL"])
}
