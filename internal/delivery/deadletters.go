package delivery

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"vecsink/internal/pipeline"
	"vecsink/record"
)

// writeDeadLetters is the dead letter writer's goroutine. A bad record is done only once its dead letter is stored.
func (a *assignment) writeDeadLetters() error {
	retrier := a.newRetrier()
	for {
		entries, open := a.deadLetters.take(a.settings.BatchSize, a.settings.BatchBytes, nil, nil)
		if !open {
			return nil
		}
		messages := make([]record.Message, len(entries))
		for i, e := range entries {
			messages[i] = a.deadLetterOf(e.bad)
		}
		if err := retrier.do(a.running, func() error { return a.sendDeadLetters(messages) }); err != nil {
			return err
		}
		a.offsets.finish(entries...)
	}
}

// copyFailedRecord writes the record that failed the task to the dead letter topic, as Connect does.
// Its offset is not committed, so nothing is lost if this fails.
func (a *assignment) copyFailedRecord(bad *pipeline.RecordError) {
	if a.env.DeadLetters == nil {
		return
	}
	if err := a.sendDeadLetters([]record.Message{a.deadLetterOf(bad)}); err != nil {
		a.env.Log.Warn("the bad record was not copied", "error", err)
	}
}

func (a *assignment) sendDeadLetters(messages []record.Message) error {
	err := a.call(a.writing, func(ctx context.Context) error { return a.env.DeadLetters.Send(ctx, messages) })
	if err != nil {
		return fmt.Errorf("writing to the dead letter topic %s: %w", a.plan.DeadLetterTopic, err)
	}
	a.env.Counts[pipeline.DeadLettered].Add(int64(len(messages)))
	return nil
}

// deadLetterOf returns the bad record's message, with Connect's context headers if the config asks for them.
func (t *task) deadLetterOf(bad *pipeline.RecordError) record.Message {
	m := *bad.Message
	if !t.settings.DeadLetterHeaders {
		return m
	}
	m.Headers = slices.Clip(m.Headers)
	for _, header := range [][2]string{
		{"topic", m.Topic},
		{"partition", strconv.Itoa(int(m.Partition))},
		{"offset", strconv.FormatInt(m.Offset, 10)},
		{"connector.name", t.plan.Name},
		{"task.id", strconv.Itoa(t.env.ID)},
		{"stage", bad.Stage},
		{"class.name", bad.Class},
		{"exception.class.name", "org.apache.kafka.connect.errors.DataException"},
		{"exception.message", t.env.Redact(bad.Cause.Error())},
		{"exception.stacktrace", t.env.Redact(bad.Error())},
	} {
		m.Headers = append(m.Headers, record.Header{Key: "__connect.errors." + header[0], Value: record.Bytes([]byte(header[1]))})
	}
	return m
}
