package dlq_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/jobs/dlq"
	"vecsink/test/jobstest"
)

func list(t *testing.T, c *jobstest.Connector, options dlq.Options) *dlq.Listing {
	t.Helper()
	session, err := c.OpenDryRun(t.Context())
	require.NoError(t, err)
	defer session.Close()
	listing, err := dlq.List(t.Context(), session, options)
	require.NoError(t, err)
	return listing
}

func TestDeadLettersAreGroupedByCauseWithTheNewestAsExamples(t *testing.T) {
	c := jobstest.New()
	c.DeadLetter(c.Commit(jobstest.Upsert("a", jobstest.Secret)), "the login "+jobstest.Secret+" may not write")
	for i := range 4 {
		c.DeadLetter(c.Commit(jobstest.Upsert(fmt.Sprint(i), "1")), fmt.Sprintf(`field "v": %d is too large`, i))
	}

	listing := list(t, c, dlq.Options{Limit: 100, Examples: 2})
	require.Equal(t, 5, listing.Count)
	require.False(t, listing.Truncated)
	require.Len(t, listing.Causes, 2)
	frequent, rare := listing.Causes[0], listing.Causes[1]
	require.Equal(t, []any{`field "v": … is too large`, "TASK_PUT", 4}, []any{frequent.Cause, frequent.Stage, frequent.Count})
	require.Len(t, frequent.Examples, 2)
	require.Equal(t, []string{"items/0@3", "items/0@4"}, []string{frequent.Examples[0].Origin, frequent.Examples[1].Origin})
	require.Equal(t, "3s", frequent.Last.Sub(frequent.First).String())
	require.Equal(t, dlq.Example{Origin: "items/0@0", Key: "a", Value: `{"v": "[hidden]"}`, Error: "the login [hidden] may not write"}, rare.Examples[0])

	listing = list(t, c, dlq.Options{Limit: 4})
	require.True(t, listing.Truncated)
	require.Len(t, listing.Causes, 1)
}

func TestWithoutHeadersTheCauseIsTheOneThatTheConfigGivesNow(t *testing.T) {
	c := jobstest.New()
	c.DeadLetter(jobstest.Unparsable("a"), "")
	c.DeadLetter(jobstest.Unparsable("b"), "")
	c.DeadLetter(jobstest.Upsert("c", "1"), "")
	listing := list(t, c, dlq.Options{Limit: 100})
	require.Len(t, listing.Causes, 2)
	require.Equal(t, "VALUE_CONVERTER", listing.Causes[0].Stage)
	require.Contains(t, listing.Causes[1].Cause, "the config passes the record now")
	require.Contains(t, listing.Notes[0], "context.headers.enable=true")
}

func TestCausesThatAllDifferAreBounded(t *testing.T) {
	c := jobstest.New()
	for i := range 250 {
		c.DeadLetter(jobstest.Upsert("a", "1"), strings.Repeat("x", i+1))
	}
	listing := list(t, c, dlq.Options{Limit: 1000})
	require.Len(t, listing.Causes, 201)
	require.Equal(t, []any{"other causes", 50}, []any{listing.Causes[0].Cause, listing.Causes[0].Count})
}
