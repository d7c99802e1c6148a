package state

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"strings"
	"sync"
	"time"

	"vecsink/internal/wake"
	"vecsink/record"
)

// Workers ask each other for their metrics through the status topic. A question or an answer is
// a tombstone for an active topic that cannot exist, with its content in a header. Java workers
// ignore it silently, whereas they would log a key of our own, and compaction removes it.
const (
	exchangePrefix = topicStatusPrefix + "(figures)" + topicStatusSeparator
	questionHeader = "vecsink.question.1"
	answerHeader   = "vecsink.figures.1" // JSON, in gzip

	// QuestionPause is the minimum time between two questions, whoever asks.
	QuestionPause = 5 * time.Second
	// answerLife is how long an answer is used.
	answerLife     = 3 * QuestionPause
	maxAnswerBytes = 32 << 20
)

// An exchange holds the questions and answers that this worker has read. Its times are from this worker's clock.
type exchange struct {
	mu       sync.Mutex
	asked    time.Time
	answers  map[string]Answer // by worker
	question chan struct{}     // of capacity 1; nil while the topic's history is read
}

// An Answer is one worker's metrics.
type Answer struct {
	Heard  time.Time
	packed []byte
}

// Decode reads the metrics into what was given to [Statuses.Answer].
func (a Answer) Decode(metrics any) error {
	text, err := gzip.NewReader(bytes.NewReader(a.packed))
	if err != nil {
		return err
	}
	return json.NewDecoder(io.LimitReader(text, maxAnswerBytes)).Decode(metrics)
}

func (x *exchange) open() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.answers, x.question = map[string]Answer{}, make(chan struct{}, 1)
}

// apply takes in a record of the status topic, and reports whether it was a question or an answer.
func (x *exchange) apply(m record.Message) bool {
	worker, ours := strings.CutPrefix(string(m.Key), exchangePrefix)
	if !ours {
		return false
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.question == nil {
		return true
	}
	if packed, ok := record.LastHeader(m.Headers, answerHeader); ok {
		x.answers[worker] = Answer{time.Now(), bytes.Clone(packed.Bytes())}
	} else if _, ok := record.LastHeader(m.Headers, questionHeader); ok {
		x.asked = time.Now()
		wake.Signal(x.question)
	}
	return true
}

// Questions signals that some worker wants the others' metrics.
func (s *Statuses) Questions() <-chan struct{} { return s.exchange.question }

// Ask asks all workers for their metrics, unless some worker has just done so. It returns the time of the question.
func (s *Statuses) Ask(ctx context.Context, worker string) (asked time.Time, err error) {
	x := &s.exchange
	x.mu.Lock()
	due := time.Since(x.asked) >= QuestionPause
	if due {
		x.asked = time.Now()
	}
	asked = x.asked
	x.mu.Unlock()
	if due {
		err = s.Write(ctx, exchangeRecord(worker, questionHeader, []byte{}))
	}
	return asked, err
}

// Answer publishes this worker's metrics.
func (s *Statuses) Answer(ctx context.Context, worker string, metrics any) error {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if err := json.NewEncoder(packer).Encode(metrics); err != nil {
		return err
	}
	if err := packer.Close(); err != nil {
		return err
	}
	return s.Write(ctx, exchangeRecord(worker, answerHeader, packed.Bytes()))
}

// Answers returns the recent answers, by worker.
func (s *Statuses) Answers() map[string]Answer {
	x := &s.exchange
	x.mu.Lock()
	defer x.mu.Unlock()
	recent := map[string]Answer{}
	for worker, answer := range x.answers {
		if time.Since(answer.Heard) < answerLife {
			recent[worker] = answer
		} else {
			delete(x.answers, worker)
		}
	}
	return recent
}

func exchangeRecord(worker, header string, content []byte) Report {
	return Report{{Key: []byte(exchangePrefix + worker), Headers: []record.Header{{Key: header, Value: record.Bytes(content)}}}}
}
