package state

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func FuzzRecords(f *testing.F) {
	for _, r := range running {
		f.Add(r.key, []byte(r.value))
	}
	f.Add("status-task-a-0", []byte(`{"state":"RUNNING","worker_id":"w","generation":1}`))
	f.Fuzz(func(t *testing.T, key string, value []byte) {
		quiet := topicLog{Location: Location{Log: slog.New(slog.DiscardHandler), Changed: func() {}}}
		configs := newConfigs(quiet.Location)
		statuses := &Statuses{topicLog: quiet, items: map[WorkItem]Status{}, topics: map[string]map[string]bool{}}
		configs.apply("connector-kept", []byte(sinkConfig), 0)
		configs.apply(key, value, 1)
		statuses.apply(key, value, time.Time{})
		_, kept := configs.Get("kept")
		require.True(t, kept || key == "connector-kept")
	})
}
