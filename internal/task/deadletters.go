package task

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"vecsink/record"
)

// sendDeadLetters finishes each bad record's entry once its letter is stored.
func (p *pipeline) sendDeadLetters() error {
	retrier := p.plan.newRetrier(p.env)
	for {
		entries, open := p.letters.take(p.plan.config.Int(batchSizeKey), p.plan.config.Int(batchBytesKey), nil, nil)
		if !open {
			return nil
		}
		letters := make([]record.Message, len(entries))
		for i, e := range entries {
			letters[i] = p.letter(e.fault)
		}
		if err := retrier.do(p.running, func() error { return p.send(letters) }); err != nil {
			return err
		}
		p.ledger.finish(entries...)
	}
}

// sendLastLetter copies the record that failed the task, as Connect does. Its offset
// is not committed, so nothing is lost if this fails.
func (p *pipeline) sendLastLetter(fault *recordError) {
	if p.env.DeadLetters == nil {
		return
	}
	if err := p.send([]record.Message{p.letter(fault)}); err != nil {
		p.env.Log.Warn("the bad record was not copied", "error", err)
	}
}

func (p *pipeline) send(letters []record.Message) error {
	err := p.plan.call(p.writing, p.env, func(ctx context.Context) error { return p.env.DeadLetters.Send(ctx, letters) })
	if err != nil {
		return fmt.Errorf("writing to the dead letter topic %s: %w", p.plan.DeadLetterTopic, err)
	}
	p.env.Counts[DeadLettered].Add(int64(len(letters)))
	return nil
}

func (p *pipeline) letter(fault *recordError) record.Message {
	letter := *fault.message
	if !p.plan.config.Bool(contextHeadersKey) {
		return letter
	}
	letter.Headers = slices.Clip(letter.Headers)
	for _, header := range [][2]string{
		{"topic", letter.Topic},
		{"partition", strconv.Itoa(int(letter.Partition))},
		{"offset", strconv.FormatInt(letter.Offset, 10)},
		{"connector.name", p.plan.Name},
		{"task.id", strconv.Itoa(p.env.ID)},
		{"stage", fault.stage},
		{"class.name", fault.class},
		{"exception.class.name", "org.apache.kafka.connect.errors.DataException"},
		{"exception.message", p.env.Redact(fault.cause.Error())},
		{"exception.stacktrace", p.env.Redact(fault.Error())},
	} {
		letter.Headers = append(letter.Headers, record.Header{Key: "__connect.errors." + header[0], Value: record.Bytes([]byte(header[1]))})
	}
	return letter
}
