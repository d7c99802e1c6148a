package task

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"vecsink/connector"
	"vecsink/record"
)

// Connect's names for the stages, which dead letters carry.
const (
	transformStage = "TRANSFORMATION"
	putStage       = "TASK_PUT"
)

var converterStages = [...]string{connector.KeyPart: "KEY_CONVERTER", connector.ValuePart: "VALUE_CONVERTER"}

// A recordError says which record is bad, where that was found, and why.
type recordError struct {
	message      *record.Message
	stage, class string
	cause        error
}

func (e *recordError) Error() string {
	m := e.message
	return fmt.Sprintf("bad record in topic %s, partition %d, offset %d: %v", m.Topic, m.Partition, m.Offset, e.cause)
}

func (e *recordError) precedes(other *recordError) bool {
	return samePartition(e.message, other.message) && e.message.Offset < other.message.Offset
}

// IsBadRecord reports whether a task failed because of one record.
func IsBadRecord(err error) bool {
	_, ok := errors.AsType[*recordError](err)
	return ok
}

// blame gives a stage's error its class and, if it is the record's fault, the record.
func blame(m *record.Message, stage, pluginClass string, err error, unmarked connector.Class) error {
	if errors.Is(err, context.Canceled) {
		return connector.Transient.Mark(err)
	}
	class := connector.ClassOf(err, unmarked)
	if connector.IsRecordsFault(class.Mark(err)) {
		err = &recordError{m, stage, pluginClass, err}
	}
	return class.Mark(err)
}

// dropped reports whether a plugin's own keys say to pass the record over.
func (e *recordError) dropped() bool {
	return connector.ClassOf(e.cause, connector.BadRecord) == connector.Dropped
}

// goesOnPast reports whether a task survives the error.
func (plan *Plan) goesOnPast(err error) bool {
	fault, isBad := errors.AsType[*recordError](err)
	return isBad && (fault.dropped() || plan.config.String(toleranceKey) == "all")
}

func (p *pipeline) keepsLetter(fault *recordError) bool {
	return p.env.DeadLetters != nil && !fault.dropped()
}

// tolerate reports whether the task goes on past a bad record, and logs it if so.
func (p *pipeline) tolerate(fault *recordError) bool {
	config := p.plan.config
	if !p.plan.goesOnPast(fault) {
		return false
	}
	if !p.keepsLetter(fault) {
		p.env.Counts[BadSkipped].Add(1)
	}
	attrs := []any{"error", fault}
	if !config.Bool(logEnableKey) {
		passed, missed := p.skipLog.pass()
		if !passed {
			return true
		}
		if missed > 0 {
			attrs = append(attrs, "others_not_logged", missed)
		}
	}
	if config.Bool(logMessagesKey) {
		attrs = append(attrs, "key", string(fault.message.Key), "value", string(fault.message.Value))
	}
	p.env.Log.Warn("skipping a bad record", attrs...)
	p.plan.Host.Meters.LastSkipped.Store(&connector.Incident{Message: p.env.Redact(fault.Error()), At: time.Now()})
	return true
}

// A throttle lets one event a second pass, and counts the others.
type throttle struct {
	mu     sync.Mutex
	last   time.Time
	missed int
}

func (t *throttle) pass() (passed bool, missed int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.last) < time.Second {
		t.missed++
		return false, 0
	}
	missed, t.missed, t.last = t.missed, 0, time.Now()
	return true, missed
}
