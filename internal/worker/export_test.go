package worker

import "context"

// NoteUnfindable does what a task does when searches miss objects that it cannot repair.
func (h Handle) NoteUnfindable(ctx context.Context, collection string) error {
	return h.sessions.state.baselines.Of(h.c.Name).NoteUnfindable(ctx, collection)
}
