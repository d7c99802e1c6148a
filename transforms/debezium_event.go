package transforms

import (
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/pipeline/debezium"
	"vecsink/record"
)

// A metadataField is one entry of add.fields or add.headers.
type metadataField struct {
	holder  string // the envelope's member that holds it, or "" for the envelope
	field   string
	newName path // of one step
}

// metadataHolders says where a bare name is looked for, if not in the source.
var metadataHolders = map[string]string{
	debezium.OpField: "", "ts_ms": "", "ts_us": "", "ts_ns": "",
	"id": debezium.TransactionField, "total_order": debezium.TransactionField, "data_collection_order": debezium.TransactionField,
}

func parseMetadataFields(config connector.Config, key string) ([]metadataField, error) {
	var fields []metadataField
	for _, entry := range config.List(key) {
		name, newName, renamed := cutPair(entry)
		steps := strings.Split(name, ".")
		if !renamed && strings.Contains(entry, ":") || len(steps) > 2 || slices.Contains(steps, "") {
			return nil, connector.Faultf(key, "%q is not of the form [struct.]field[:newname]", entry)
		}
		if !renamed {
			newName = strings.Join(steps, "_")
		}
		meta := metadataField{holder: debezium.SourceField, field: steps[len(steps)-1], newName: path{config.String(key+prefixSuffix) + newName}}
		if len(steps) == 2 {
			meta.holder = steps[0]
		} else if holder, special := metadataHolders[name]; special {
			meta.holder = holder
		}
		fields = append(fields, meta)
	}
	return fields, nil
}

// read also looks in the envelope itself, where an earlier transform may have put the field.
func (f *metadataField) read(event record.Value) (record.Value, bool) {
	holder, _ := event.Get(f.holder)
	v, found := member(holder, f.field)
	if !found {
		v, found = event.Get(f.field)
	}
	return v.Clone(), found
}
