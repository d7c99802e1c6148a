package worker

import (
	"context"
	"errors"

	"vecsink/internal/source"
	"vecsink/internal/wake"
	"vecsink/internal/worker/state"
	"vecsink/record"
)

// A trackedSource tells which topics its records come from.
type trackedSource struct {
	source.Consumer
	seen func(topic string)
}

func (s trackedSource) Consume(ctx context.Context, handle func(context.Context, source.Assignment) error) error {
	return s.Consumer.Consume(ctx, func(ctx context.Context, a source.Assignment) error {
		return handle(ctx, trackedAssignment{a, s.seen})
	})
}

type trackedAssignment struct {
	source.Assignment
	seen func(topic string)
}

func (a trackedAssignment) Poll(ctx context.Context) ([]record.Message, error) {
	messages, err := a.Assignment.Poll(ctx)
	for i := range messages {
		if i == 0 || messages[i].Topic != messages[i-1].Topic {
			a.seen(messages[i].Topic)
		}
	}
	return messages, err
}

// A sighting is a topic that a task has read from, and the status topic does not show yet.
type sighting struct {
	unit  state.Unit
	topic string
}

func (w *Worker) noteTopic(unit state.Unit, topic string) {
	if !w.statuses.HasTopic(unit.Connector, topic) {
		w.sightings.Store(sighting{unit, topic}, nil)
		wake.Signal(w.statusChanged)
	}
}

// ErrTrackingOff says that the worker's config rules a request about topics out.
var ErrTrackingOff = errors.New("the worker's " + trackingKey + " or " + trackingResetKey + " is false")

// Topics returns those that the connector has read from since they were last reset.
func (w *Worker) Topics(ctx context.Context, name string) ([]string, error) {
	if !w.Config.own.Bool(trackingKey) {
		return nil, ErrTrackingOff
	}
	refresh(ctx, w.statuses)
	return w.statuses.Topics(name), nil
}

// ResetTopics forgets them.
func (w *Worker) ResetTopics(ctx context.Context, name string) error {
	topics, err := w.Topics(ctx, name)
	if err != nil || !w.Config.own.Bool(trackingResetKey) {
		return ErrTrackingOff
	}
	return w.statuses.Write(ctx, state.Report{}.ForgetTopics(name, topics))
}
