package plugin

import (
	"github.com/go-faster/jx"

	"vecsink/record"
)

// DecodeJSON reads JSON into a value whose numbers stay exact, for a sink that reads objects back.
// The value points into data. [record.Value.Text] is the other way.
func DecodeJSON(data []byte) (record.Value, error) {
	if err := jx.DecodeBytes(data).Validate(); err != nil {
		return record.Value{}, err
	}
	return decodeValue(jx.DecodeBytes(data))
}

func decodeValue(d *jx.Decoder) (record.Value, error) {
	switch d.Next() {
	case jx.Object:
		var fields []record.Field
		err := d.Obj(func(d *jx.Decoder, name string) error {
			v, err := decodeValue(d)
			fields = append(fields, record.Field{Name: name, Value: v})
			return err
		})
		return record.Struct(record.Distinct(fields)), err
	case jx.Array:
		var items []record.Value
		err := d.Arr(func(d *jx.Decoder) error {
			v, err := decodeValue(d)
			items = append(items, v)
			return err
		})
		return record.List(items), err
	case jx.String:
		text, err := d.Str()
		return record.String(text), err
	case jx.Number:
		literal, err := d.Raw()
		return record.Number(record.Alias(literal)), err
	case jx.Bool:
		b, err := d.Bool()
		return record.Bool(b), err
	default:
		return record.Value{}, d.Null()
	}
}
