package kafka

import (
	"errors"
	"net"
	"slices"
	"time"

	"github.com/IBM/sarama"
)

// routineErrors are those of a healthy cluster: a rebalance, an election, a coordinator that is starting.
var routineErrors = []error{
	sarama.ErrRebalanceInProgress, sarama.ErrIllegalGeneration, sarama.ErrUnknownMemberId,
	sarama.ErrOffsetsLoadInProgress, sarama.ErrConsumerCoordinatorNotAvailable, sarama.ErrNotCoordinatorForConsumer,
	sarama.ErrLeaderNotAvailable, sarama.ErrNotLeaderForPartition, sarama.ErrFencedLeaderEpoch, sarama.ErrUnknownLeaderEpoch,
	sarama.ErrUnknownTopicOrPartition, // from a broker that has yet to hear of a new topic
}

// How long errors must keep coming before they are shown.
const (
	showAfter        = 2 * time.Second
	showRoutineAfter = 30 * time.Second
)

// An errorStreak is a run of errors. Kafka says nothing when an error is over, and the next join may
// take seconds. So a timer cannot tell that an error has lasted: only a later error shows that.
type errorStreak struct {
	gap         time.Duration // the time without errors that ends a streak, or 0 if only end does
	first, last time.Time
}

// lasts adds an error, and reports whether it should be shown.
func (s *errorStreak) lasts(err error, now time.Time) bool {
	if s.first.IsZero() || s.gap > 0 && now.Sub(s.last) > s.gap {
		s.first = now
	}
	s.last = now
	if slices.ContainsFunc(routineErrors, func(code error) bool { return errors.Is(err, code) }) {
		return now.Sub(s.first) >= showRoutineAfter
	}
	timeout, ok := errors.AsType[net.Error](err) // a timeout has lasted long already
	return ok && timeout.Timeout() || now.Sub(s.first) >= showAfter
}

func (s *errorStreak) end() { s.first = time.Time{} }
