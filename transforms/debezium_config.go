package transforms

import "vecsink/connector"

const (
	handlingKey       = "delete.tombstone.handling.mode"
	oldHandlingKey    = "delete.handling.mode"
	dropTombstonesKey = "drop.tombstones"
	addFieldsKey      = "add.fields"
	addHeadersKey     = "add.headers"
	prefixSuffix      = ".prefix"
	routeByFieldKey   = "route.by.field"
	dropHeaderKey     = "drop.fields.header.name"
	dropFromKeyKey    = "drop.fields.from.key"
	dropCompatibleKey = "drop.fields.keep.schema.compatible"
)

var extractNewRecordState = plugin{
	Class: "io.debezium.transforms.ExtractNewRecordState",
	Doc:   "Replaces a Debezium change event by the row after it, and a delete by a tombstone. Other records pass.",
	Keys: []connector.Key{
		{
			Name: handlingKey, Type: connector.String, Prominent: true,
			Choices: []string{"tombstone", "delete-to-tombstone", "drop", "rewrite", "rewrite-with-tombstone"},
			Doc: "What becomes of a delete event: a tombstone, nothing, or the old row with `__deleted` set to `\"true\"`. " +
				"`rewrite-with-tombstone` keeps all the topic's own tombstones. Unset, the two older keys decide, and without them it is `tombstone`.",
		},
		{
			Name: oldHandlingKey, Type: connector.String, Default: "none", Choices: []string{"none", "drop", "rewrite"},
			Doc: "The older key for delete events. `none` makes them tombstones.",
		},
		{Name: dropTombstonesKey, Type: connector.Boolean, Doc: "The older key for whether the topic's own tombstones are dropped. " +
			"Unset, they are, except one that would otherwise be a lost delete."},
		{Name: addFieldsKey, Type: connector.List, Doc: "Facts of the event to add to the row, each as `[struct.]field[:newname]`, such as `op` or `source.ts_ms`."},
		{Name: addFieldsKey + prefixSuffix, Type: connector.String, Default: "__", Doc: "What goes before the added fields' names."},
		{Name: addHeadersKey, Type: connector.List, Doc: "Like `add.fields`, but adds headers."},
		{Name: addHeadersKey + prefixSuffix, Type: connector.String, Default: "__", Doc: "What goes before the added headers' names."},
		{Name: routeByFieldKey, Type: connector.String, Doc: "A text column whose value, unless null or blank, becomes the topic."},
		{Name: dropHeaderKey, Type: connector.String, Doc: "A header that lists fields to drop from the row."},
		{Name: dropFromKeyKey, Type: connector.Boolean, Default: "false", Doc: "Whether those fields are dropped from the key too."},
		{Name: dropCompatibleKey, Type: connector.Boolean, Default: "true", Doc: "Whether those fields stay if their schema requires them."},
		{
			Name: nullDefaultKey.Name, Type: connector.Boolean, Default: "false",
			Doc: "Whether a null column becomes its schema's default in the `rewrite` modes. Debezium's default is `true`.",
		},
	},
	New: newUnwrapper,
}

// deleteMode is what becomes of a delete event.
type deleteMode uint8

const (
	deleteToTombstone deleteMode = iota
	deleteDropped
	deleteRewritten
)

var deleteModes = map[string]deleteMode{
	"tombstone": deleteToTombstone, "delete-to-tombstone": deleteToTombstone, "none": deleteToTombstone,
	"drop":    deleteDropped,
	"rewrite": deleteRewritten, "rewrite-with-tombstone": deleteRewritten,
}

func newUnwrapper(config connector.Config) (connector.Transform, error) {
	u := &unwrapper{
		deletes:        deleteModes[config.String(oldHandlingKey)],
		keepTombstones: config.Has(dropTombstonesKey) && !config.Bool(dropTombstonesKey),
		nulls:          nullPolicyOf(config),
		topics:         textCache[string]{compute: func(topic, _ string) string { return topic }},
		optionals:      schemaCache{derive: optional},
		dropper: fieldDropper{
			header:       config.String(dropHeaderKey),
			fromKey:      config.Bool(dropFromKeyKey),
			keepRequired: config.Bool(dropCompatibleKey),
		},
	}
	if mode := config.String(handlingKey); mode != "" {
		u.deletes, u.keepTombstones = deleteModes[mode], mode == "rewrite-with-tombstone"
	}
	if u.deletes == deleteToTombstone && !config.Bool(dropTombstonesKey) {
		u.lastDeleted = map[sourcePartition]string{}
	}
	if config.Has(routeByFieldKey) {
		u.routeBy = path{config.String(routeByFieldKey)}
	}
	var err error
	u.fields, err = parseMetadataFields(config, addFieldsKey)
	if err != nil {
		return nil, err
	}
	u.headers, err = parseMetadataFields(config, addHeadersKey)
	return u, err
}
