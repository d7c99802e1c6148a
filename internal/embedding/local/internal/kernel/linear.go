package kernel

// A Linear multiplies rows by a fixed matrix and adds a bias.
type Linear interface {
	// Apply writes the results for the first rows of src, a multiple of TileRows, to dst.
	Apply(dst, src Matrix, rows int, scratch *Scratch)
}

// A floatLinear keeps its weights in panels of TileColumns outputs, in the order of their use.
type floatLinear struct {
	inputs       int
	panels, bias []float32
}

func newFloatLinear(weights, bias []float32) Linear {
	l := &floatLinear{inputs: len(weights) / len(bias), panels: make([]float32, len(weights)), bias: bias}
	for output := range bias {
		column := l.panels[output/TileColumns*TileColumns*l.inputs+output%TileColumns:]
		for k, weight := range weights[output*l.inputs:][:l.inputs] {
			column[k*TileColumns] = weight
		}
	}
	return l
}

func (l *floatLinear) Apply(dst, src Matrix, rows int, _ *Scratch) {
	for column := 0; column < len(l.bias); column += TileColumns {
		panel := Matrix{l.panels[column*l.inputs:], TileColumns}
		for row := 0; row < rows; row += TileRows {
			MultiplyTile(dst.At(row, column), src.At(row, 0), panel, l.inputs)
		}
	}
	for row := range rows {
		Add(dst.Row(row, len(l.bias)), l.bias)
	}
}
