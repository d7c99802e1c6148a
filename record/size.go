package record

// Size estimates the bytes that a store needs for v. It decides which fields a document's later
// chunks repeat, so it must never change.
func (v Value) Size() int {
	const scalar = 8
	size := 0
	switch {
	case v.IsPacked():
		size = scalar * v.Len()
	case v.Kind() == KindList:
		for _, item := range v.Items() {
			size += item.Size()
		}
	case v.Kind() == KindStruct:
		for _, f := range v.Fields() {
			size += len(f.Name) + f.Value.Size()
		}
	case !v.IsNull():
		size = max(scalar, v.Len())
	}
	return size
}
