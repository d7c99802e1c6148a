package baseline

import (
	"context"
	"errors"

	"vecsink/connector"
	"vecsink/internal/source"
)

// A logChange records that a task failed with a [source.LogChangedError]. The source cannot always
// find the change again: a partition that had become too short looks right once it has grown.
type logChange struct {
	Topic   string `json:"topic"`
	Message string `json:"message"`
}

func logChangeEntry(topic string) string { return "log-change." + topic }

// checkLogChanges repeats an earlier failure, unless the config now says to go on or no longer reads the topic.
func (w Watcher) checkLogChanges(ctx context.Context) error {
	b, changes := w.Guard.store.Get(), edit{}
	for _, change := range b.logChanges {
		switch {
		case !w.Reads(change.Topic):
		case w.Guard.config.PassesLostRecords:
			changes[logChangeEntry(change.Topic)] = nil
		default:
			return connector.Fatal.Mark(errors.New(change.Message))
		}
	}
	if err := w.Guard.store.write(ctx, b.epoch, changes); err != nil {
		w.Guard.log.Warn("cannot record that a change to a topic was accepted; the next start tries again", "cause", err)
	}
	return nil
}

// recordLogChange makes the failure last through restarts, even if ctx has ended.
func (w Watcher) recordLogChange(ctx context.Context, changed *source.LogChangedError) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()
	change := &logChange{Topic: changed.Topic, Message: changed.Error()}
	return w.Guard.store.write(ctx, w.Guard.store.Get().epoch, edit{logChangeEntry(change.Topic): {LogChange: change}})
}
