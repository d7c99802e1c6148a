package kernel

import "math"

func multiplyTilePortable(c, a, b Matrix, depth int) {
	for i := range TileRows {
		sums := (*[TileColumns]float32)(c.Row(i, TileColumns))
		clear(sums[:])
		for k, factor := range a.Row(i, depth) {
			for j, value := range (*[TileColumns]float32)(b.Row(k, TileColumns)) {
				sums[j] += factor * value
			}
		}
	}
}

func addPortable(x, y []float32) (sum float32) {
	for i, value := range y[:len(x)] {
		x[i] += value
		sum += x[i]
	}
	return sum
}

func squaresPortable(x []float32, center float32) (sum float32) {
	for _, value := range x {
		sum += (value - center) * (value - center)
	}
	return sum
}

func rescalePortable(x []float32, center, factor float32, gain, bias []float32) {
	for i, value := range x {
		x[i] = (value-center)*factor*gain[i] + bias[i]
	}
}

// erfTerms are those of formula 7.1.28 in Abramowitz and Stegun, highest power first:
// erf(z) = 1 - 1/polynomial(z)^16, within 3e-7.
var erfTerms = [...]float32{0.0000430638, 0.0002765672, 0.0001520143, 0.0092705272, 0.0422820123, 0.0705230784, 1}

// erfFlat is an argument at which erf is 1 in float32. Clamping there keeps the 16th power finite.
const erfFlat = 8

func geluPortable(x []float32) {
	t := erfTerms
	for i, value := range x {
		size := max(value, -value)
		z := min(size*(1/math.Sqrt2), erfFlat)
		p := (((((t[0]*z+t[1])*z+t[2])*z+t[3])*z+t[4])*z+t[5])*z + t[6]
		p *= p
		p *= p
		p *= p
		x[i] = max(value, 0) - 0.5*size/(p*p)
	}
}

// exp2Terms are the Taylor series of 2^f, highest power first: within 4e-6 for |f| <= 1/2.
var exp2Terms = [...]float32{0.0013333558, 0.0096181291, 0.0555041087, 0.2402265070, math.Ln2, 1}

// minExponent keeps weights, and their products, clear of the slow subnormal numbers.
const minExponent = -64

func softmaxPortable(x []float32) {
	greatest := x[0]
	for _, value := range x {
		greatest = max(greatest, value)
	}
	t := exp2Terms
	var sum float32
	for i, value := range x {
		exponent := max((value-greatest)*math.Log2E, minExponent)
		whole := int32(exponent - 0.5)
		f := exponent - float32(whole)
		x[i] = (((((t[0]*f+t[1])*f+t[2])*f+t[3])*f+t[4])*f + t[5]) * math.Float32frombits(uint32(whole+127)<<23)
		sum += x[i]
	}
	factor := 1 / sum
	for i := range x {
		x[i] *= factor
	}
}
