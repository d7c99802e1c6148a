package secrets

import (
	"maps"
	"slices"
	"strings"

	"vecsink/connector"
)

// A Change holds the keys of a stored config and of the one that replaces it: as they
// are known when it is shown, and when it runs, with its references resolved.
type Change struct {
	ShownBefore, ShownAfter Finder
	RunBefore, RunAfter     Finder
}

// Unmask returns config with each masked value that a client sent back replaced by the
// stored one. That is refused if an address changed, or whoever may edit a config
// could have its secrets delivered to a server of their own.
func Unmask(config, stored map[string]string, change Change) (map[string]string, []*connector.Fault) {
	restored := maps.Clone(config)
	var masked []string
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if strings.Contains(config[key], Mask) {
			masked = append(masked, key)
			if change.ShownBefore.MaskValue(key, stored[key]) == config[key] {
				restored[key] = stored[key]
			}
		}
	}
	moved := change.movedAddress(restored, stored)
	var faults []*connector.Fault
	for _, key := range masked {
		switch {
		case strings.Contains(restored[key], Mask):
			faults = append(faults, &connector.Fault{Key: key, Message: Mask + " stands for no stored secret; send the secret itself"})
		case moved != "":
			faults = append(faults, &connector.Fault{Key: key, Message: "send the secret itself, since " + moved + " has changed"})
		case change.ShownAfter.MaskValue(key, stored[key]) != config[key]:
			faults = append(faults, &connector.Fault{Key: key, Message: "the new config would not keep this secret hidden; remove the key, or send its value"})
		}
	}
	if faults != nil {
		return config, faults
	}
	return restored, nil
}

// movedAddress also counts an address that takes effect only now. It could be changed
// freely while no plugin read it.
func (c Change) movedAddress(config, stored map[string]string) string {
	names := slices.Concat(slices.Collect(maps.Keys(c.RunBefore.declared)), slices.Collect(maps.Keys(c.RunAfter.declared)))
	slices.Sort(names)
	for _, name := range names {
		was, is := c.RunBefore.declared[name].Address, c.RunAfter.declared[name].Address
		old, had := stored[name]
		value, has := config[name] // an empty value may differ from the default
		if (was || is) && (value != old || has != had) || is && !was && has {
			return name
		}
	}
	return ""
}
