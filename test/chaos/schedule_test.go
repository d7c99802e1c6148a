//go:build full

package chaos

import (
	"math/rand/v2"
	"slices"
	"time"
)

func (f fault) appliesTo(s setup) bool { return f.applies == nil || f.applies(s) }

// needsIn returns the parts that a fault needs in a setup.
func (f fault) needsIn(s setup) parts {
	if !separateBroker(s) && f.needs&theStore != 0 {
		return f.needs | theBroker
	}
	return f.needs
}

func (f fault) restartsJVM(s setup) bool {
	needs := f.needsIn(s)
	return f.restarts && (needs&theStore != 0 && s.kind.onJVM || needs&theBroker != 0 && s.realKafka)
}

// pickFaults returns a seed's faults in order, or none if no fault of the choice applies to it.
// It restarts a JVM once at most while there are other faults to pick, as that costs more than the rest of a run.
func pickFaults(s setup, choice []fault, count int) (picked []fault) {
	random := rand.New(rand.NewPCG(s.seed, 2))
	choice = slices.DeleteFunc(slices.Clone(choice), func(f fault) bool { return !f.appliesTo(s) })
	cheap := slices.DeleteFunc(slices.Clone(choice), func(f fault) bool { return f.restartsJVM(s) })
	for len(picked) < count && len(choice) > 0 {
		f := choice[random.IntN(len(choice))]
		picked = append(picked, f)
		if f.restartsJVM(s) && len(cheap) > 0 {
			choice = cheap
		}
	}
	return picked
}

func nothingToHeal() {}

// injectFaults injects them one after another, a third of them while the one before still lasts.
func (r *rig) injectFaults(picked []fault) {
	var busy parts
	healEarlier := nothingToHeal
	for _, f := range picked {
		needs := f.needsIn(r.setup)
		if needs&busy != 0 {
			healEarlier()
			healEarlier = nothingToHeal
		}
		r.note(f.name)
		heal := f.inject(r)
		if heal == nil {
			heal = nothingToHeal
		}
		time.Sleep(r.between(500*time.Millisecond, hurried.session+time.Second))
		healEarlier()
		healEarlier, busy = heal, needs
		if r.random.IntN(3) > 0 || needs == alone {
			heal()
			healEarlier, busy = nothingToHeal, 0
			time.Sleep(r.between(0, 2*time.Second))
		}
	}
	healEarlier()
	r.note("all faults are healed")
	time.Sleep(time.Second)
}

func (r *rig) between(shortest, longest time.Duration) time.Duration {
	return shortest + time.Duration(r.random.Int64N(int64(longest-shortest)))
}

// note adds an event to the timeline, which is shown if the run fails.
func (r *rig) note(event string) {
	r.timeline = append(r.timeline, time.Now().UTC().Format("15:04:05.000 ")+event)
}
