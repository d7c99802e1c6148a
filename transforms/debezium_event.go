package transforms

import (
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/pipeline/debezium"
	"vecsink/record"
)

// An eventFact is one entry of add.fields or add.headers.
type eventFact struct {
	holder  string // the envelope's member that holds it, or "" for the envelope
	field   string
	newName path // of one step
}

// factHolders says where a bare name is looked for, if not in the source.
var factHolders = map[string]string{
	debezium.OpField: "", "ts_ms": "", "ts_us": "", "ts_ns": "",
	"id": debezium.TransactionField, "total_order": debezium.TransactionField, "data_collection_order": debezium.TransactionField,
}

func parseEventFacts(config connector.Config, key string) ([]eventFact, error) {
	var facts []eventFact
	for _, entry := range config.List(key) {
		name, newName, renamed := cutPair(entry)
		steps := strings.Split(name, ".")
		if !renamed && strings.Contains(entry, ":") || len(steps) > 2 || slices.Contains(steps, "") {
			return nil, connector.Faultf(key, "%q is not of the form [struct.]field[:newname]", entry)
		}
		if !renamed {
			newName = strings.Join(steps, "_")
		}
		fact := eventFact{holder: debezium.SourceField, field: steps[len(steps)-1], newName: path{config.String(key+prefixSuffix) + newName}}
		if len(steps) == 2 {
			fact.holder = steps[0]
		} else if holder, special := factHolders[name]; special {
			fact.holder = holder
		}
		facts = append(facts, fact)
	}
	return facts, nil
}

// read also looks in the envelope itself, where an earlier transform may have put the fact.
func (f *eventFact) read(event record.Value) (record.Value, bool) {
	holder, _ := event.Get(f.holder)
	v, found := member(holder, f.field)
	if !found {
		v, found = event.Get(f.field)
	}
	return v.Clone(), found
}
