package transforms

import (
	"errors"
	"fmt"
	"slices"

	"vecsink/connector"
	"vecsink/record"
)

const delimiterKey = "delimiter"

var flatten = partClass{
	name: "Flatten",
	doc:  "Moves the fields of nested objects to the top level of the %s. Lists stay as they are.",
	keys: []connector.Key{
		{Name: delimiterKey, Type: connector.String, Default: ".", Doc: "What goes between an object's name and its field's."},
		nullDefaultKey,
	},
	newEditor: func(config connector.Config) (editor, error) {
		return newFlattener(config.String(delimiterKey), nullPolicyOf(config)), nil
	},
}

func newFlattener(delimiter string, nulls nullPolicy) *flattener {
	return &flattener{
		nulls:     nulls,
		names:     textCache[string]{compute: func(outer, inner string) string { return outer + delimiter + inner }},
		optionals: schemaCache{derive: optional},
		taken:     map[string]struct{}{},
	}
}

// maxFlatFields stops schemas that refer to each other from expanding one null without end.
const maxFlatFields = 100_000

var (
	errDeclaredMap = errors.New("a map with a schema cannot be flattened; exclude it with ReplaceField first")
	errTooFlat     = fmt.Errorf("flattening gives more than %d fields", maxFlatFields)
)

type flattener struct {
	nulls     nullPolicy
	names     textCache[string]
	optionals schemaCache

	// Scratch space for one record.
	flat      []record.Field
	taken     map[string]struct{}
	expanding []*record.Schema // of the null structs being expanded
}

func (f *flattener) edit(v *record.Value, _ *record.Record) error {
	if err := needObject(*v); err != nil {
		return err
	}
	err := f.add("", *v, false)
	if err == nil {
		setFields(v, slices.Clone(f.flat))
	}
	clear(f.flat)
	clear(f.taken)
	f.flat, f.expanding = f.flat[:0], f.expanding[:0]
	return err
}

// add appends v's leaves under name. mayBeNull says that an object around v is optional.
func (f *flattener) add(name string, v record.Value, mayBeNull bool) error {
	s := v.Schema()
	mayBeNull = mayBeNull || s != nil && s.Optional
	switch {
	case hasType(v, record.TypeMap) && name != "":
		return record.InField(name, errDeclaredMap)
	case v.Kind() == record.KindStruct:
		for _, field := range v.Fields() {
			if err := f.add(f.join(name, field.Name), f.nulls.of(field.Value), mayBeNull); err != nil {
				return err
			}
		}
		return nil
	case v.IsNull() && s != nil && s.Kind() == record.KindStruct && !slices.Contains(f.expanding, s):
		return f.addNulls(name, s)
	case mayBeNull && s != nil && !s.Optional:
		v = f.optionals.apply(v)
	}
	f.taken[name] = struct{}{}
	if len(f.taken) == len(f.flat) {
		return record.InField(name, errNameTaken)
	}
	f.flat = append(f.flat, record.Field{Name: name, Value: v})
	if len(f.flat) > maxFlatFields {
		return errTooFlat
	}
	return nil
}

// addNulls gives a null struct the fields that any other would have, all null.
func (f *flattener) addNulls(name string, s *record.Schema) error {
	f.expanding = append(f.expanding, s)
	for _, field := range s.Fields {
		if err := f.add(f.join(name, field.Name), f.nulls.of(record.Value{}.WithSchema(field.Schema)), true); err != nil {
			return err
		}
	}
	f.expanding = f.expanding[:len(f.expanding)-1]
	return nil
}

func (f *flattener) join(outer, inner string) string {
	if outer == "" {
		return inner
	}
	return f.names.get(outer, inner)
}
