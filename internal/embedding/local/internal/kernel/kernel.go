// Package kernel has the arithmetic of a transformer: in assembly for AVX-512, AVX2 and
// NEON, and in Go for the rest. Matrices are stored by rows, and a row's result never
// depends on the other rows.
package kernel

// Matrix products are computed in tiles of this shape.
const (
	TileRows    = 8
	TileColumns = 32
)

// An instructionSet says which form of the kernels runs.
type instructionSet string

const portable instructionSet = "portable"

// active is the best that the processor has. Only tests change it.
var active = available()[0]

// RoundUp returns the smallest multiple of step that is n or more.
func RoundUp(n, step int) int { return (n + step - 1) / step * step }

// A Matrix is a view of rows that start Stride values apart.
type Matrix struct {
	Values []float32
	Stride int
}

// At returns the view whose first value is at this row and column.
func (m Matrix) At(row, column int) Matrix {
	return Matrix{m.Values[row*m.Stride+column:], m.Stride}
}

// Row returns the first width values of a row.
func (m Matrix) Row(row, width int) []float32 {
	return m.Values[row*m.Stride:][:width]
}

// checkedPointer returns the address of the first value. It panics unless the matrix has this
// many rows and columns, as assembly checks no bounds.
func (m Matrix) checkedPointer(rows, columns int) *float32 {
	_ = m.Values[(rows-1)*m.Stride+columns-1]
	return &m.Values[0]
}
