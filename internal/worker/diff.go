package worker

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
	"time"

	"vecsink/internal/config/guesses"
	"vecsink/internal/config/secrets"
	"vecsink/internal/worker/state"
)

// The ways in which a key can differ.
const (
	Added   = "added"
	Removed = "removed"
	Changed = "changed"
	// Unknown is for a secret that was not compared, after too many that differed.
	Unknown = "unknown"
)

// A KeyChange is one key's difference. It holds no secret.
type KeyChange struct {
	Key    string  `json:"key"`
	Change string  `json:"change"`
	From   *string `json:"from,omitempty"`
	To     *string `json:"to,omitempty"`
}

// A Difference is what storing a config would change.
type Difference struct {
	Exists bool `json:"exists"`
	// State is what the connector was last asked to be: RUNNING, PAUSED or STOPPED.
	State    string      `json:"state,omitempty"`
	Changes  []KeyChange `json:"changes"`
	Errors   []string    `json:"errors"`
	Warnings []string    `json:"warnings"`
}

// newGuessLimiter returns the limit for Diff. Whether a secret differs from the stored one tests a
// guess at it, so a connector allows only a few answers that say "changed".
func newGuessLimiter() *guesses.Limiter { return &guesses.Limiter{Free: 20, Cost: time.Minute} }

// Diff returns what storing a config would change, and changes nothing. given may hold masks, as for Put.
func (a *Admin) Diff(ctx context.Context, name string, given map[string]string) (Difference, error) {
	if err := a.state.configs.Sync(ctx); err != nil {
		return Difference{}, err
	}
	current, exists := a.state.configs.Get(name)
	current.Name = name
	config, compiled := a.check(current, given)
	result := Difference{Exists: exists, Changes: []KeyChange{}, Errors: []string{}, Warnings: append([]string{}, compiled.Warnings...)}
	for _, fault := range compiled.Faults {
		result.Errors = append(result.Errors, fault.Error())
	}
	if len(result.Errors) > 0 {
		return result, nil
	}
	if exists {
		result.State = strings.Replace(string(current.Asked()), string(state.Started), state.Running, 1)
	}

	// What either config takes for a secret is hidden in both.
	before, after := a.compiler.finder(current.Config), a.compiler.finder(config)
	show := func(key, value string) *string { return new(after.MaskValue(key, before.MaskValue(key, value))) }
	keys := slices.AppendSeq(slices.Collect(maps.Keys(config)), maps.Keys(current.Config))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		old, had := current.Config[key]
		value, has := config[key]
		change := KeyChange{Key: key, Change: Changed, From: show(key, old), To: show(key, value)}
		switch {
		case !had:
			change.Change, change.From = Added, nil
		case !has:
			change.Change, change.To = Removed, nil
		case strings.Contains(given[key], secrets.Mask):
			continue
		case *change.From != *change.To:
		case !strings.Contains(*change.From, secrets.Mask):
			continue
		default:
			change.Change = a.compareSecret(name, old, value, time.Now())
			if change.Change == "" {
				continue
			}
		}
		result.Changes = append(result.Changes, change)
	}
	return result, nil
}

// compareSecret returns Changed, Unknown, or "" for the same.
func (a *Admin) compareSecret(name, stored, guess string, now time.Time) string {
	same := sha256.Sum256([]byte(stored)) == sha256.Sum256([]byte(guess)) // so that the comparison's time does not reveal a common prefix
	switch {
	case a.secretGuesses.Try(name, same, now) > 0:
		return Unknown
	case same:
		return ""
	default:
		return Changed
	}
}
