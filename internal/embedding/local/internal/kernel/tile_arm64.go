package kernel

const neon instructionSet = "NEON"

func available() []instructionSet { return []instructionSet{neon, portable} }

// MultiplyTile sets a tile of c to the product of depth columns of a and depth rows of b.
func MultiplyTile(c, a, b Matrix, depth int) {
	if active == neon {
		multiplyByQuarters(c, a, b, depth)
		return
	}
	multiplyTilePortable(c, a, b, depth)
}
