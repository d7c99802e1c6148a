package protobuf

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"vecsink/record"
)

// A message is the plan for reading one message type.
type message struct {
	schema *record.Schema // nil for a type that can hold any value
	// blank holds the fields of a message with nothing set.
	blank    []record.Field
	fields   []*field // by ascending number
	required []*field
	// finish turns the fields of a well-known type into its value.
	finish finisher
}

// A field is the plan for reading one field.
type field struct {
	name     string
	number   protowire.Number
	kind     protoreflect.Kind
	wire     protowire.Type
	repeated bool
	schema   *record.Schema // of the whole field
	item     *record.Schema // of one value
	message  *message
	enum     protoreflect.EnumValueDescriptors // nil if numbers are wanted

	// group is the field's number or, in a oneof, that of the oneof's first field.
	// All occurrences with one group make one value.
	group protowire.Number
	slot  int // in the message's fields
	// oneof is the schema of the struct in that slot, and member the field's index in it. It is nil outside a oneof.
	oneof  *record.Schema
	member int
}

func (m *message) field(number protowire.Number) *field {
	if i := int(number) - 1; i < len(m.fields) && m.fields[i].number == number {
		return m.fields[i] // most messages count from one without gaps
	}
	i, found := slices.BinarySearchFunc(m.fields, number, func(f *field, n protowire.Number) int { return cmp.Compare(f.number, n) })
	if !found {
		return nil
	}
	return m.fields[i]
}

var kinds = map[protoreflect.Kind]struct {
	wire protowire.Type
	as   record.Type
}{
	protoreflect.BoolKind:     {protowire.VarintType, record.TypeBool},
	protoreflect.EnumKind:     {protowire.VarintType, record.TypeInt32},
	protoreflect.Int32Kind:    {protowire.VarintType, record.TypeInt32},
	protoreflect.Sint32Kind:   {protowire.VarintType, record.TypeInt32},
	protoreflect.Uint32Kind:   {protowire.VarintType, record.TypeInt64},
	protoreflect.Int64Kind:    {protowire.VarintType, record.TypeInt64},
	protoreflect.Sint64Kind:   {protowire.VarintType, record.TypeInt64},
	protoreflect.Uint64Kind:   {protowire.VarintType, record.TypeInt64},
	protoreflect.Sfixed32Kind: {protowire.Fixed32Type, record.TypeInt32},
	protoreflect.Fixed32Kind:  {protowire.Fixed32Type, record.TypeInt64},
	protoreflect.FloatKind:    {protowire.Fixed32Type, record.TypeFloat32},
	protoreflect.Sfixed64Kind: {protowire.Fixed64Type, record.TypeInt64},
	protoreflect.Fixed64Kind:  {protowire.Fixed64Type, record.TypeInt64},
	protoreflect.DoubleKind:   {protowire.Fixed64Type, record.TypeFloat64},
	protoreflect.StringKind:   {protowire.BytesType, record.TypeString},
	protoreflect.BytesKind:    {protowire.BytesType, record.TypeBytes},
	protoreflect.MessageKind:  {protowire.BytesType, record.TypeStruct},
	protoreflect.GroupKind:    {protowire.StartGroupType, record.TypeStruct},
}

// A planner makes each message's plan once.
type planner struct {
	options
	plans map[planKey]*message
}

type planKey struct {
	name protoreflect.FullName
	// asJSON is set within a google.protobuf.Struct or ListValue, where values have no schema.
	unwrap, asJSON bool
}

// plan registers a message before it plans the fields, which may be of the same type.
func (p *planner) plan(descriptor protoreflect.MessageDescriptor, unwrap, asJSON bool) *message {
	key := planKey{descriptor.FullName(), unwrap && isWrapper(descriptor), asJSON}
	if m, ok := p.plans[key]; ok {
		return m
	}
	m := &message{}
	p.plans[key] = m
	m.schema, m.finish = wellKnown(descriptor, key)
	names, slots := p.layout(descriptor, m.finish != nil)
	declared := make([]record.SchemaField, len(names))
	if m.finish == nil {
		m.schema = &record.Schema{Type: record.TypeStruct, Name: string(key.name), Optional: true, Fields: declared}
	}
	m.blank = make([]record.Field, len(names))
	for i, name := range names {
		declared[i].Name, m.blank[i].Name = name, name
	}
	for i, slot := range slots {
		fd := descriptor.Fields().Get(i)
		f := p.field(fd, asJSON || isJSONContainer(key.name))
		f.slot = slot
		m.fields = append(m.fields, f)
		if fd.Cardinality() == protoreflect.Required {
			m.required = append(m.required, f)
		}
		if realOneof(fd) == nil || p.flattenOneofs || m.finish != nil {
			declared[slot].Schema, m.blank[slot].Value = f.schema, p.unset(fd, f)
			continue
		}
		if declared[slot].Schema == nil {
			name := "io.confluent.connect.protobuf.Union." + string(fd.ContainingOneof().Name())
			declared[slot].Schema = &record.Schema{Type: record.TypeStruct, Name: name, Optional: true}
			m.blank[slot].Value = record.Value{}.WithSchema(declared[slot].Schema)
		}
		f.oneof, f.member = declared[slot].Schema, len(declared[slot].Schema.Fields)
		f.oneof.Fields = append(f.oneof.Fields, record.SchemaField{Name: f.name, Schema: f.schema})
	}
	slices.SortFunc(m.fields, func(a, b *field) int { return cmp.Compare(a.number, b.number) })
	return m
}

func realOneof(fd protoreflect.FieldDescriptor) protoreflect.OneofDescriptor {
	if oneof := fd.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		return oneof
	}
	return nil
}

// layout returns the names of a message's values, and which of them each field goes to.
func (p *planner) layout(descriptor protoreflect.MessageDescriptor, flatten bool) (names []string, slots []int) {
	fields := descriptor.Fields()
	for i := range fields.Len() {
		oneof := realOneof(fields.Get(i))
		name := string(fields.Get(i).Name())
		if oneof != nil && !flatten && !p.flattenOneofs {
			if first := oneof.Fields().Get(0).Index(); first < i {
				slots = append(slots, slots[first])
				continue
			}
			name = string(oneof.Name())
			if p.indexOneofs {
				name += "_" + strconv.Itoa(oneof.Index())
			}
			for fields.ByName(protoreflect.Name(name)) != nil {
				name += "_"
			}
		}
		names, slots = append(names, name), append(slots, len(names))
	}
	return names, slots
}

func (p *planner) field(fd protoreflect.FieldDescriptor, asJSON bool) *field {
	f := &field{
		name: string(fd.Name()), number: fd.Number(), group: fd.Number(), kind: fd.Kind(), wire: kinds[fd.Kind()].wire,
		repeated: fd.Cardinality() == protoreflect.Repeated,
	}
	if oneof := realOneof(fd); oneof != nil {
		f.group = oneof.Fields().Get(0).Number()
	}
	switch {
	case fd.Message() != nil:
		f.message = p.plan(fd.Message(), p.unwrapFields, asJSON)
		f.item = f.message.schema
	case fd.Enum() != nil && !p.intEnums:
		f.enum = fd.Enum().Values()
		f.item = &record.Schema{Type: record.TypeString, Name: string(fd.Enum().FullName()), Optional: true}
	default:
		f.item = scalarSchema(fd)
	}
	switch {
	case !f.repeated:
		f.schema = f.item
	case isMapEntry(fd.Message()):
		// The entry's plan may be unfinished, but that of its value is either done or registered.
		f.schema = &record.Schema{Type: record.TypeMap, Optional: true, Elem: p.field(fd.Message().Fields().Get(1), asJSON).schema}
	default:
		f.schema = &record.Schema{Type: record.TypeArray, Optional: true, Elem: f.item}
	}
	return f
}

func scalarSchema(fd protoreflect.FieldDescriptor) *record.Schema {
	s := &record.Schema{Type: kinds[fd.Kind()].as, Name: metaParam(fd, "connect.name"), Optional: true}
	if narrow, _ := record.TypeNamed(metaParam(fd, "connect.type")); s.Type == record.TypeInt32 && (narrow == record.TypeInt8 || narrow == record.TypeInt16) {
		s.Type = narrow
	}
	s.Logical = record.LogicalNamed(s.Name)
	if s.Logical == record.LogicalDecimal {
		s.Scale, _ = strconv.Atoi(metaParam(fd, "scale"))
	}
	return s
}

// isMapEntry goes by name and fields, as Confluent's converter writes maps without the option.
func isMapEntry(m protoreflect.MessageDescriptor) bool {
	if m == nil || !strings.HasSuffix(string(m.Name()), "Entry") || m.Fields().Len() != 2 {
		return false
	}
	key, value := m.Fields().Get(0), m.Fields().Get(1)
	plain := func(fd protoreflect.FieldDescriptor) bool {
		return fd.Cardinality() != protoreflect.Repeated && realOneof(fd) == nil
	}
	return key.Name() == "key" && value.Name() == "value" && plain(key) && plain(value)
}

// unset returns the value of a field that is not in the data.
func (p *planner) unset(fd protoreflect.FieldDescriptor, f *field) record.Value {
	var v record.Value
	wantsDefault := fd.ContainingMessage().IsMapEntry() || (fd.Syntax() == protoreflect.Proto2 && !p.proto2Optional && realOneof(fd) == nil)
	switch {
	case f.repeated && f.schema.Type == record.TypeMap:
		v = record.Struct(nil)
	case f.repeated:
		v = record.List(nil)
	case f.message == nil && (!fd.HasPresence() || wantsDefault) && fd.Cardinality() != protoreflect.Required:
		if isNeverEmpty(f.item) && fd.Default().String() == "" {
			break
		}
		v, _ = f.item.Interpret(f.fromDefault(fd.Default())) // null if the zero has no meaning
	}
	return v.WithSchema(f.schema)
}

// isNeverEmpty reports whether s is one of Debezium's types of text for which "" can only be a null that Protobuf has lost.
func isNeverEmpty(s *record.Schema) bool {
	return s.Type == record.TypeString && (s.Name == "io.debezium.data.Json" || strings.HasPrefix(s.Name, "io.debezium.time."))
}

func (f *field) fromDefault(v protoreflect.Value) record.Value {
	switch v := v.Interface().(type) {
	case bool:
		return record.Bool(v)
	case int32:
		return record.Int(int64(v))
	case int64:
		return record.Int(v)
	case uint32:
		return record.Uint(uint64(v))
	case uint64:
		return record.Uint(v)
	case float32:
		return record.Float32(v)
	case float64:
		return record.Float(v)
	case string:
		return record.String(v)
	case []byte:
		return record.Bytes(v)
	case protoreflect.EnumNumber:
		return f.symbol(v)
	default:
		return record.Value{}
	}
}

// symbol returns an enum's value. A number that has no name is kept, as text.
func (f *field) symbol(number protoreflect.EnumNumber) record.Value {
	if f.enum == nil {
		return record.Int(int64(number))
	}
	if value := f.enum.ByNumber(number); value != nil {
		return record.String(string(value.Name()))
	}
	return record.String(strconv.Itoa(int(number)))
}
