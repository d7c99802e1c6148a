package kernel

import "math"

// A Norm is a layer normalisation. Its width is a multiple of TileColumns.
type Norm struct {
	Gain, Bias []float32
	Epsilon    float32
}

// Apply adds residual to x and normalises the sum, in place.
func (n Norm) Apply(x, residual []float32) {
	width := float32(len(x))
	mean := Add(x, residual) / width
	deviation := math.Sqrt(float64(squares(x, mean)/width + n.Epsilon))
	rescale(x, mean, float32(1/deviation), n.Gain[:len(x)], n.Bias[:len(x)])
}
