//go:build amd64 || arm64

package kernel

// The registers of AVX2 and NEON hold a quarter of a tile.
const (
	narrowRows    = 4
	narrowColumns = 16
)

func multiplyByQuarters(c, a, b Matrix, depth int) {
	for column := 0; column < TileColumns; column += narrowColumns {
		for row := 0; row < TileRows; row += narrowRows {
			floatQuarter(c.At(row, column).checkedPointer(narrowRows, narrowColumns), c.Stride,
				a.At(row, 0).checkedPointer(narrowRows, depth), a.Stride, b.At(0, column).checkedPointer(depth, narrowColumns), b.Stride, depth)
		}
	}
}

//go:noescape
func floatQuarter(c *float32, cStride int, a *float32, aStride int, b *float32, bStride, depth int)
