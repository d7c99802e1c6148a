//go:build !amd64 && !arm64

package kernel

func available() []instructionSet { return []instructionSet{portable} }

// MultiplyTile sets a tile of c to the product of depth columns of a and depth rows of b.
func MultiplyTile(c, a, b Matrix, depth int) { multiplyTilePortable(c, a, b, depth) }
