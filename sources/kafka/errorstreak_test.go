package kafka

import (
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
)

func TestOnlyLastingErrorsAreShown(t *testing.T) {
	loading := fmt.Errorf("Kafka: %w", &sarama.ConsumerError{Err: sarama.ErrOffsetsLoadInProgress})
	for name, c := range map[string]struct {
		err     error
		seconds []int
		shown   []bool
	}{
		"a coordinator that loads":   {loading, []int{0, 1, 5, 9}, []bool{false, false, false, false}},
		"one that never finishes":    {loading, []int{0, 10, 20, 30}, []bool{false, false, false, true}},
		"a broker that is gone":      {io.EOF, []int{0, 1, 2}, []bool{false, false, true}},
		"connections that drop":      {io.EOF, []int{0, 0, 60, 120}, []bool{false, false, false, false}},
		"a broker that says nothing": {os.ErrDeadlineExceeded, []int{0}, []bool{true}},
	} {
		s, start := errorStreak{gap: 10 * time.Second}, time.Now()
		var shown []bool
		for _, second := range c.seconds {
			shown = append(shown, s.lasts(c.err, start.Add(time.Duration(second)*time.Second)))
		}
		assert.Equal(t, c.shown, shown, name)
	}
}
