package values

import (
	"strings"

	"github.com/go-faster/jx"
	"github.com/segmentio/asm/utf8"

	"vecsink/record"
)

// WriteJSON writes v with its fields in order, and its numbers with the digits of their source. Dates, times
// and bytes become text. It refuses what JSON cannot hold.
func WriteJSON(w *jx.Writer, v record.Value) error {
	switch v.Kind() {
	case record.KindStruct:
		w.ObjStart()
		err := WriteMembers(w, v.Fields())
		w.ObjEnd()
		return err
	case record.KindList:
		w.ArrStart()
		if text := v.NumberText(); text != nil {
			w.Raw(text)
			w.ArrEnd()
			break
		}
		for i, item := range v.Items() {
			if i > 0 {
				w.Comma()
			}
			if err := WriteJSON(w, item); err != nil {
				return record.InItem(i, err)
			}
		}
		w.ArrEnd()
	case record.KindInt:
		w.Int64(v.Int())
	case record.KindFloat, record.KindDecimal:
		if !v.IsFinite() {
			return ErrNotFinite
		}
		digits := v.Literal()
		if v.Kind() == record.KindFloat && !strings.ContainsAny(digits, ".eE") {
			digits = v.Text() // or a reader would take it for an integer
		}
		w.RawStr(digits)
	case record.KindNull, record.KindBool:
		w.RawStr(v.Text())
	case record.KindString:
		if !utf8.Valid(v.Bytes()) {
			return ErrNotUTF8
		}
		w.Str(v.Str())
	default:
		w.Str(SpellInfinity(v).Text())
	}
	return nil
}

// WriteMembers writes the fields of an object, without its braces.
func WriteMembers(w *jx.Writer, fields []record.Field) error {
	for i := range fields {
		f := &fields[i]
		if i > 0 {
			w.Comma()
		}
		err := ErrNotUTF8
		if utf8.Valid(record.String(f.Name).Bytes()) {
			w.FieldStart(f.Name)
			err = WriteJSON(w, f.Value)
		}
		if err != nil {
			return record.InField(f.Name, err)
		}
	}
	return nil
}
