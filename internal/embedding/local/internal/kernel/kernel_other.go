//go:build !amd64

package kernel

// Scratch holds buffers that Apply reuses between calls. Floats need none.
type Scratch struct{}

// NewLinear takes a row of weights for each value of bias. Both widths are multiples of TileColumns.
func NewLinear(weights, bias []float32) Linear { return newFloatLinear(weights, bias) }

// Add adds y to x, and returns the sum of the results.
func Add(x, y []float32) float32 { return addPortable(x, y) }

// GELU applies the Gaussian error linear unit in place.
func GELU(x []float32) { geluPortable(x) }

// Softmax turns scores into weights that sum to 1, in place.
func Softmax(x []float32) { softmaxPortable(x) }

func squares(x []float32, center float32) float32 { return squaresPortable(x, center) }

func rescale(x []float32, center, factor float32, gain, bias []float32) {
	rescalePortable(x, center, factor, gain, bias)
}
