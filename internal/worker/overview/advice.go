package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vecsink/internal/pipeline"
)

// A Remedy is the change that would speed a connector up.
type Remedy string

// The remedies.
const (
	MoreTasks       Remedy = "more_tasks"
	MorePartitions  Remedy = "more_partitions"
	SpreadKeys      Remedy = "spread_keys"
	FasterStore     Remedy = "faster_store"
	FasterEmbedding Remedy = "faster_embedding"
	FasterFetch     Remedy = "faster_fetch"
)

func (a *assessment) addAdvice(format string, args ...any) {
	a.Advice = append(a.Advice, fmt.Sprintf(format, args...))
}

func (a *assessment) advise() {
	serial, nearLimit := a.findSlowest()
	switch a.Condition {
	case Failed:
		a.addAdvice("Nothing is committed past the error. Fix its cause, then restart the connector with includeTasks=true.")
	case Retrying:
		a.addAdvice("A service does not answer as it should. Nothing is lost, and the tasks go on by themselves once it does.")
	case Unassigned:
		a.addAdvice("Not every task is running. That passes within seconds of a change; if it lasts, read the workers' logs.")
	case Waiting:
		a.addAdvice("None of its topics exists yet. Check their names.")
	case Stuck:
		a.addAdvice("Records wait, yet none is finished. Look for a producer's open transaction, or another consumer in the connector's group.")
	case Behind, Unverified:
		if a.behind() && a.Slowest != "" && len(a.Unheard) == 0 {
			a.chooseRemedy(serial, nearLimit)
		}
	case OK:
		if a.Slowest != "" {
			a.addAdvice("It keeps up, so it needs no more tasks or partitions.")
		}
	}
	for _, risk := range a.facts.Unverified {
		flags := "--repair"
		if risk.SearchAll {
			flags = "--search-all --repair"
		}
		a.addAdvice("%s. Once the connector has caught up, run vecsink verify %s %s. To go on without that, set %s=%s.", risk.Reason, a.Name, flags, pipeline.AcceptKey, risk.Code)
	}
	if a.facts.BacklogErr != nil && a.Condition != Failed {
		a.addAdvice("The lag is not known: %v.", a.facts.BacklogErr)
	}
	if a.IdleTasks > 0 && a.running > a.partitions {
		a.addAdvice("%s idle, as there %s. Lower tasks.max to %d, or add partitions.",
			count(a.IdleTasks, "%d task sits", "%d tasks sit"), count(a.partitions, "is only %d partition", "are only %d partitions"), a.partitions)
	} else if a.IdleTasks > 0 {
		a.addAdvice("%s idle, though there are partitions enough. RoundRobinAssignor, in consumer.override.partition.assignment.strategy, gives each task some.",
			count(a.IdleTasks, "%d task sits", "%d tasks sit"))
	}
	if len(a.Unheard) > 0 {
		a.addAdvice("The rates leave out the tasks on %s, which did not answer.", strings.Join(a.Unheard, ", "))
	}
}

// findSlowest names the stage that is the bottleneck, and reports whether it is one of those that
// share a task's goroutine, and whether its side is near its limit.
//
// Busy lanes alone prove little: a batch is whatever came during the last, so they are seldom
// idle even when they keep up. The time that the tasks wait for them decides.
func (a *assessment) findSlowest() (serial, nearLimit bool) {
	if a.Rate == 0 || len(a.Stages) == 0 {
		return false, false
	}
	const saturated, noticeable = 0.7, 0.3
	before, within := a.Stages[:len(a.facts.Topology.Serial)], a.Stages[len(a.facts.Topology.Serial):]
	converting, writing, blocked := loadOf(before), loadOf(within), a.rates.Blocked/float64(a.working)
	side := within
	serial = converting > blocked && (converting >= saturated || converting >= writing)
	if serial {
		side = before
	}
	a.Slowest = slices.MaxFunc(side, func(x, y Stage) int { return cmp.Compare(x.Load, y.Load) }).Name
	return serial, max(converting+blocked, writing) >= noticeable
}

func loadOf(stages []Stage) (load float64) {
	for _, stage := range stages {
		load += stage.Load
	}
	return load
}

func (a *assessment) chooseRemedy(serial, nearLimit bool) {
	switch {
	case !nearLimit:
		a.Remedy = FasterFetch
		a.addAdvice("The tasks mostly wait for Kafka, unless the backlog has only just come. Look at the brokers, their quotas and the network before adding tasks.")
	case a.Slowest == EmbedStage:
		a.Remedy = FasterEmbedding
		a.addAdvice("Embedding limits the rate. More tasks or partitions will not help by themselves: it takes a faster model, more cores for it, or a higher pool.size if the provider has room.")
	case !serial:
		a.Remedy = FasterStore
		a.addAdvice("The store limits the rate. More tasks or partitions will not help by themselves: it takes a faster store, or a higher pool.size and max.in.flight.bytes if the store is far away and has room.")
	case a.lagging > a.running:
		a.Remedy = MoreTasks
		a.addAdvice("More tasks would help, if the workers have cores to spare: %s runs on one core for each task. Raise tasks.max from %d to at most %d.", a.Slowest, len(a.Tasks), a.partitions)
	case a.lagging < a.partitions:
		a.Remedy = SpreadKeys
		a.addAdvice("More tasks will not help: the lag is in %d of %d partitions, and a partition has one task. Spread the keys more evenly.", a.lagging, a.partitions)
	default:
		a.Remedy = MorePartitions
		a.addAdvice("More partitions would help, with a task for each: %s runs on one core for each task, and every partition has its task already. "+
			"Add them when the lag is 0, as keys change partition.", a.Slowest)
	}
}

func count(n int, one, many string) string {
	if n == 1 {
		return fmt.Sprintf(one, n)
	}
	return fmt.Sprintf(many, n)
}
