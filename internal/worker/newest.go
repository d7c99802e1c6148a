package worker

import (
	"fmt"
	"maps"
	"sync"

	"vecsink/internal/delivery/newest"
	"vecsink/internal/pipeline"
	"vecsink/internal/worker/state"
)

// newestTables holds each connector's [newest.Table]. It outlasts the tasks, as a user who adds partitions
// to get through a backlog often raises tasks.max too, which restarts them.
type newestTables struct {
	mu          sync.Mutex
	byConnector map[string]newestTable
}

type newestTable struct {
	table  *newest.Table
	topics string // the table starts over when these change, as a record of a former topic must not outdate any
}

func (n *newestTables) of(plan *pipeline.Plan) *newest.Table {
	n.mu.Lock()
	defer n.mu.Unlock()
	topics := fmt.Sprint(plan.Source, plan.Topics, plan.TopicPattern)
	if n.byConnector == nil {
		n.byConnector = map[string]newestTable{}
	}
	if n.byConnector[plan.Name].topics != topics {
		n.byConnector[plan.Name] = newestTable{new(newest.Table), topics}
	}
	return n.byConnector[plan.Name].table
}

// prune forgets the connectors that are deleted or stopped, as their stores may be emptied and filled again.
func (n *newestTables) prune(configs *state.Configs) {
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.byConnector, func(name string, _ newestTable) bool {
		c, exists := configs.Get(name)
		return !exists || c.Target == state.Stopped
	})
}
