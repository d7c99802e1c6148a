package try_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/jobs"
	"vecsink/internal/jobs/try"
	"vecsink/record"
	"vecsink/test/jobstest"
)

func run(t *testing.T, c *jobstest.Connector, samples try.Samples) *try.Trial {
	t.Helper()
	trial, err := try.Run(t.Context(), c, c.Config, samples)
	require.NoError(t, err)
	return trial
}

func keysOf(trial *try.Trial) (keys []string) {
	for _, r := range trial.Records {
		keys = append(keys, r.Key)
	}
	return keys
}

func TestEachRecordShowsItsObjectsOrWhyItIsBad(t *testing.T) {
	c := jobstest.New()
	for _, m := range []record.Message{jobstest.Upsert("a", jobstest.Secret), jobstest.Unparsable("b"), jobstest.Upsert("c", ""), jobstest.Tombstone("d")} {
		c.Topics.Append(m)
	}
	trial := run(t, c, try.Samples{})
	require.Empty(t, trial.Error)
	require.Len(t, trial.Records, 4)
	stored, unparsable, refused, deleted := trial.Records[0], trial.Records[1], trial.Records[2], trial.Records[3]
	require.Equal(t, []string{"stored", "bad", "bad", "deleted"}, []string{stored.Outcome, unparsable.Outcome, refused.Outcome, deleted.Outcome})
	require.JSONEq(t, `{"v": "[hidden]"}`, string(stored.Objects[0].Fields))
	require.Contains(t, unparsable.Error, "value.converter")
	require.Equal(t, `the field "v" is empty`, refused.Error)
	require.Equal(t, []try.Object{{Collection: "items", ID: "d"}}, deleted.Objects)
	require.Equal(t, "v", trial.Collections[0].Columns[0].Name)
	require.Empty(t, c.Store.Values)
}

func TestTheNewestOrOldestRecordsArePickedAcrossPartitions(t *testing.T) {
	c := jobstest.New()
	var messages []record.Message
	for i := range 40 {
		messages = append(messages, c.Topics.Append(jobstest.In(int32(i%2), jobstest.Upsert(fmt.Sprint(i), "1"))))
	}
	require.Equal(t, []string{"37", "38", "39"}, keysOf(run(t, c, try.Samples{Count: 3})))
	require.Equal(t, []string{"0", "1", "2"}, keysOf(run(t, c, try.Samples{Count: 3, Oldest: true})))

	for _, m := range messages[10:39] {
		c.Topics.Compact(m)
	}
	require.Equal(t, []string{"8", "9", "39"}, keysOf(run(t, c, try.Samples{Count: 3})), "offsets without a record do not count")
}

func TestTypedSamplesNeedNoTopicAndNoRegistry(t *testing.T) {
	c := jobstest.New()
	require.Contains(t, run(t, c, try.Samples{}).Error, "none of the config's topics exists")

	c.Config["value.converter"], c.Config["value.converter.schema.registry.url"] = "io.confluent.connect.avro.AvroConverter", "unused"
	trial := run(t, c, try.Samples{Records: []try.Sample{{Key: new("a"), Value: new(`{"v": "1"}`)}}})
	require.Equal(t, []string{"items", "stored"}, []string{trial.Records[0].Topic, trial.Records[0].Outcome})
	require.Contains(t, trial.Notes[0], "JsonConverter reads their values in place of AvroConverter")
	require.Contains(t, c.Config["value.converter"], "Avro", "the caller's config is left as it is")
}

func TestTooManySamplesAreRefused(t *testing.T) {
	c := jobstest.New()
	_, err := try.Run(t.Context(), c, c.Config, try.Samples{Count: try.MaxSamples + 1})
	require.ErrorAs(t, err, new(*jobs.RefusedError))
}
