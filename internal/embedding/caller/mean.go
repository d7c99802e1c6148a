package caller

import (
	"cmp"
	"context"
	"errors"
	"math"
)

// EmbedMean returns one vector for a text that was split into parts: the mean of theirs.
func (c *Caller) EmbedMean(ctx context.Context, parts []string) ([]float32, error) {
	results := make([]Result, len(parts))
	if err := c.Embed(ctx, parts, Normal, collectInto(results)); err != nil {
		return nil, err
	}
	result, err := mean(results, parts)
	return result.Vector, cmp.Or(err, result.Err)
}

func collectInto(all []Result) DeliverFunc {
	return func(from int, results []Result) error {
		copy(all[from:], results)
		return nil
	}
}

// mean averages the parts' vectors, weighted by the lengths of their texts, and scales the result
// to the norm of the first. If a part has an error, the result has that error.
func mean(parts []Result, texts []string) (Result, error) {
	sum := make([]float32, len(parts[0].Vector))
	for i, part := range parts {
		switch {
		case part.Err != nil || len(parts) == 1:
			return part, nil
		case len(part.Vector) != len(sum):
			return Result{}, errors.New("the embedding service gave vectors of different lengths")
		}
		for at, x := range part.Vector {
			sum[at] += x * float32(len(texts[i]))
		}
	}
	if length := norm(sum); length > 0 {
		scale := norm(parts[0].Vector) / length
		for at := range sum {
			sum[at] *= scale
		}
	}
	return resultOf(sum), nil
}

func norm(vector []float32) float32 {
	var squares float64
	for _, x := range vector {
		squares += float64(x) * float64(x)
	}
	return float32(math.Sqrt(squares))
}
