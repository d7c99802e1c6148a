package delivery

import (
	"io"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAStallShowsOnlyIfItLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shown := make(chan error, 10)
		s := &Stalls{Log: slog.New(slog.DiscardHandler), ReportAfter: 2 * time.Second, OnChange: func(cause error) { shown <- cause }}
		s.Set("lane", io.EOF)
		time.Sleep(time.Second)
		s.Set("lane", nil)
		time.Sleep(time.Minute)
		assert.Empty(t, shown)

		start := time.Now()
		s.Set("lane", io.EOF)
		assert.Equal(t, io.EOF, <-shown)
		assert.Equal(t, s.ReportAfter, time.Since(start))
		s.Set("lane", nil)
		assert.NoError(t, <-shown)
	})
}
