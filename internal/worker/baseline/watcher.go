package baseline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"vecsink/connector"
	"vecsink/internal/source"
	"vecsink/internal/wake"
	"vecsink/record"
)

// checkInterval is how often a running connector's collections are checked, whether records come or not.
const checkInterval = 10 * time.Second

// A Watcher wraps a task's consumer. It fails the task if a collection loses its objects or gets another
// model's vectors, and makes the failure for a changed topic last through restarts.
type Watcher struct {
	source.Consumer
	Guard *Guard
	// Reads reports whether the config asks for a topic.
	Reads func(topic string) bool
	// Leads is set for one of the connector's tasks, which checks the store for all of them.
	Leads bool
}

// Consume implements [source.Consumer]. The sink must be open.
func (w Watcher) Consume(ctx context.Context, handle func(context.Context, source.Assignment) error) error {
	if err := w.checkLogChanges(ctx); err != nil {
		return err
	}
	if err := w.checkAll(ctx, w.live(true), isMostlyMissing); err != nil {
		return err
	}
	if err := w.Guard.checkPurged(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	if w.Leads { // before this task deletes anything
		w.sample(ctx)
	}
	consuming, stop := context.WithCancel(ctx)
	loss := make(chan error, 1)
	go func() { loss <- w.watch(consuming, stop) }()
	err := w.Consumer.Consume(consuming, handle)
	stop()
	lost := <-loss
	changed, logChanged := errors.AsType[*source.LogChangedError](err)
	switch {
	case logChanged:
		return errors.Join(err, w.recordLogChange(ctx, changed), lost)
	case lost != nil:
		return lost
	case errors.Is(err, connector.ErrVanished):
		return w.explain(ctx, err)
	default:
		return err
	}
}

// watch calls stop if it finds a loss, and returns that.
func (w Watcher) watch(ctx context.Context, stop func()) error {
	if !w.Leads {
		return nil
	}
	for wake.Sleep(ctx, checkInterval) {
		w.sample(ctx)
		if err := w.checkAll(ctx, w.live(false), isMostlyMissing); err != nil {
			stop()
			return err
		}
	}
	return nil
}

func (w Watcher) sample(ctx context.Context) {
	if err := w.sampleAdopted(ctx); err != nil && ctx.Err() == nil {
		w.Guard.log.Warn("cannot list the objects that the connector stored before it had a baseline", "cause", err)
	}
}

// live returns the collections to check: each topic's latest, and those with a recorded loss. Others, such as
// yesterday's of a router by time, may be dropped at will, and are checked only if a record comes for them.
//
// Reading from a tenant wakes it, so collections that have tenants are included only if tenants is set.
func (w Watcher) live(tenants bool) []string {
	newest := map[string]Sentinel{}
	live := map[string]bool{}
	for _, sentinels := range w.Guard.store.Get().sentinels {
		for _, sentinel := range sentinels {
			if !w.Reads(sentinel.Topic) {
				continue
			}
			if sentinel.Lost != "" {
				live[sentinel.Collection] = true
			}
			if sentinel.At.After(newest[sentinel.Topic].At) {
				newest[sentinel.Topic] = sentinel
			}
		}
	}
	for _, sentinel := range newest {
		if tenants || sentinel.Tenant == "" {
			live[sentinel.Collection] = true
		}
	}
	return slices.Sorted(maps.Keys(live))
}

// checkAll returns only fatal errors. A check that cannot be made now is made before the next write.
func (w Watcher) checkAll(ctx context.Context, collections []string, isLoss lossTest) error {
	var losses []error
	for _, collection := range collections {
		w.Guard.recording.Lock()
		sure, err := w.Guard.check(ctx, collection, isLoss)
		if sure && err == nil {
			err = w.Guard.checkSharing(ctx, collection)
		}
		w.Guard.recording.Unlock()
		if connector.ClassOf(err, connector.Transient) == connector.Fatal {
			losses = append(losses, err)
		} else if !sure && ctx.Err() != nil {
			break
		}
	}
	return errors.Join(losses...)
}

// explain adds the user's choices to a sink's report of a dropped collection, and makes that failure last.
func (w Watcher) explain(ctx context.Context, vanished error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*readTimeout)
	defer cancel()
	var collections []string
	for collection := range w.Guard.watches.Range {
		collections = append(collections, collection.(string))
	}
	if loss := w.checkAll(ctx, collections, isAnyMissing); loss != nil {
		return errors.Join(vanished, loss)
	}
	return fmt.Errorf("%w\nReset the connector's offsets to fill it again, or restart the task to go on", vanished)
}

// sampleAdopted picks sentinels from the collections that the config names for the topics that were read.
func (w Watcher) sampleAdopted(ctx context.Context) error {
	g := w.Guard
	b := g.store.Get()
	if !b.Adopted {
		return nil
	}
	changes, sampled := edit{}, map[string]bool{}
	for _, c := range b.Checkpoints {
		collection := b.Settings[collectionKey].Topics.of(c.Topic)
		if c.Next == 0 || sampled[collection] || !b.Settings.namesCollections() {
			continue
		}
		sampled[collection] = true
		sentinels, err := g.sample(ctx, collection, c.Topic)
		if err != nil && connector.ClassOf(err, connector.Transient) == connector.Transient {
			return err
		}
		if len(sentinels) > 0 && g.store.Get().sentinels[sentinels[0].Collection] == nil {
			changes.remember(sentinels...)
		}
	}
	head := g.store.Get().Head
	head.Adopted = false
	changes[headEntry] = &entry{Head: &head}
	return g.store.write(ctx, b.epoch, changes)
}

// namesCollections reports whether a topic's name is enough to find its objects.
func (s Settings) namesCollections() bool {
	for name, setting := range s {
		if name == routingSetting || setting.Effect == connector.OnTenants {
			return false
		}
	}
	return true
}

// DeadLetters wraps a task's dead letter topic, and records in the baseline that it has been used.
type DeadLetters struct {
	source.DeadLetters
	Guard *Guard
}

// Send implements [source.DeadLetters].
func (d DeadLetters) Send(ctx context.Context, deadLetters []record.Message) error {
	if err := d.Guard.noteDeadLetters(ctx); err != nil {
		return err
	}
	return d.DeadLetters.Send(ctx, deadLetters)
}
