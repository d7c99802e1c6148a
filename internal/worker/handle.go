package worker

import (
	"context"
	"errors"
	"maps"

	"vecsink/internal/jobs"
	"vecsink/internal/source"
	"vecsink/internal/worker/baseline"
	"vecsink/internal/worker/state"
)

// A Handle implements [jobs.Connector]. It stands for one connector, with the config that it had when the handle was made.
type Handle struct {
	sessions *Sessions
	c        state.Connector
	baseline *baseline.Baseline // as it was when the handle was made
}

// Handle returns a handle for the connector with that name, or a [NotFoundError].
func (ss *Sessions) Handle(ctx context.Context, name string) (Handle, error) {
	v, err := ss.connectors.Get(ctx, name)
	if err != nil {
		return Handle{}, err
	}
	return Handle{ss, v.c, ss.state.baselines.Of(name).Get()}, nil
}

// Name returns the connector's name.
func (h Handle) Name() string { return h.c.Name }

// OpenDryRun implements [jobs.Connector].
func (h Handle) OpenDryRun(ctx context.Context) (*jobs.Session, error) {
	return h.sessions.open(ctx, h.c.Config, true)
}

// OpenWriter implements [jobs.Connector].
func (h Handle) OpenWriter(ctx context.Context) (*jobs.Session, error) {
	return h.sessions.open(ctx, h.c.Config, false)
}

// Try is [Sessions.Try] for the connector's config.
func (h Handle) Try(ctx context.Context) (*jobs.Session, error) {
	return h.sessions.Try(ctx, h.c.Config)
}

// ActiveTopics returns the topics that the connector is known to have read from, in order.
func (h Handle) ActiveTopics() []string { return h.sessions.state.statuses.Topics(h.c.Name) }

// Unchanged returns an error if the connector has been deleted or reconfigured since the handle was made.
func (h Handle) Unchanged(ctx context.Context) error {
	configs := h.sessions.state.configs
	if err := configs.Sync(ctx); err != nil {
		return err
	}
	if now, _ := configs.Get(h.c.Name); !maps.Equal(now.Config, h.c.Config) {
		return errors.New("the connector's config changed meanwhile; run the command again")
	}
	return nil
}

// NoteVerified records that a verify has left no drift, so that the connector is no longer unverified.
// spans are all partitions of its topics, with their committed and end offsets when the verify began.
func (h Handle) NoteVerified(ctx context.Context, spans []source.Span) error {
	return h.sessions.state.baselines.Of(h.c.Name).NoteVerified(ctx, h.baseline, spans)
}

// NoteAllFound records that a verify has searched for every object, and has left none that searches miss.
func (h Handle) NoteAllFound(ctx context.Context) error {
	return h.sessions.state.baselines.Of(h.c.Name).NoteAllFound(ctx)
}
