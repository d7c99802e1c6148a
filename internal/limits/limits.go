// Package limits bounds what one record may hold, so that no input can exhaust the worker's memory or stack.
package limits

import "fmt"

// The limits on one record, well above what producers send. docs/reference/limits.md lists them.
const (
	// MaxBytes bounds a message's key, value and headers together.
	MaxBytes = 64 << 20
	// MaxBatchBytes bounds what a compressed batch of messages may inflate to.
	MaxBatchBytes = 128 << 20
	// MaxDepth is how deep lists and structs may nest.
	MaxDepth = 100
	// MaxValues bounds the fields and items of a key or value, at any depth.
	MaxValues = 2_000_000
	// MaxDimensions bounds a vector, or a row of a multi-vector.
	MaxDimensions = 65_536
	// MaxSchemaBytes bounds a schema's text, with all that it refers to.
	MaxSchemaBytes = 8 << 20
)

// The errors for data past those limits.
var (
	ErrTooLarge       = fmt.Errorf("the message is larger than the limit of %d MiB; split it at the producer", MaxBytes>>20)
	ErrTooDeep        = fmt.Errorf("the value is nested more than %d levels deep; flatten it at the producer", MaxDepth)
	ErrTooMany        = fmt.Errorf("the value has more than %d fields and items; split it at the producer", MaxValues)
	ErrSchemaTooLarge = fmt.Errorf("the schema is larger than the limit of %d MiB; use a smaller one", MaxSchemaBytes>>20)
)
