package chunker

import (
	"cmp"

	"vecsink/connector"
)

// The config keys.
const (
	SizeKey     = "chunk.size"
	OverlapKey  = "chunk.overlap"
	StrategyKey = "chunk.strategy"
)

// The values of chunk.strategy.
const (
	paragraphStrategy = "paragraph"
	markdownStrategy  = "markdown"
	noStrategy        = "none"
)

// strategies lists the boundaries at which each strategy splits, the preferred kind first.
// A strategy without an entry does not split.
var strategies = map[string][]boundary{
	paragraphStrategy: proseBoundaries,
	markdownStrategy:  markdownBoundaries,
}

// Chunk sizes, in tokens.
const (
	// MinSize is the smallest size that a chunker works with.
	MinSize = 8
	maxSize = 32768

	maxDefaultSize   = 1200
	unknownModelSize = 512
)

// Keys declares the keys that [New] reads.
var Keys = []connector.Key{
	{
		Name: SizeKey, Type: connector.Int, Check: connector.Between(MinSize, maxSize),
		Doc: "The maximum number of tokens in a chunk. The model's own limit, if it is known, applies too. Unset: the model's limit, up to 1200, or 512 for an unknown model.",
	},
	{
		Name: OverlapKey, Type: connector.Int, Check: connector.Between(0, maxSize/2),
		Doc: "The maximum number of tokens that a chunk repeats from the previous one, up to half of `chunk.size`. Unset: a tenth of the size.",
	},
	{
		Name: StrategyKey, Type: connector.String, Default: paragraphStrategy, Choices: []string{paragraphStrategy, markdownStrategy, noStrategy},
		Doc: "Where a long text is split: `paragraph` prefers paragraphs, then sentences, lines and words; `markdown` prefers headings to those. With `none`, a long text is a bad record.",
	},
}

// Validate reports conflicts between the values of [Keys].
func Validate(config connector.Config) error {
	if config.Has(SizeKey) && config.Int(OverlapKey) > config.Int(SizeKey)/2 {
		return connector.Faultf(OverlapKey, "use at most half of %s", SizeKey)
	}
	return nil
}

// New returns a chunker for a model that accepts up to modelLimit tokens of text.
// The limit is 0 if it is unknown, and otherwise at least [MinSize].
func New(config connector.Config, countTokens func(text string) int, modelLimit int) Chunker {
	c := Chunker{countTokens: countTokens, size: config.Int(SizeKey), boundaries: strategies[config.String(StrategyKey)]}
	switch {
	case modelLimit == 0:
		c.size = cmp.Or(c.size, unknownModelSize)
	case c.boundaries == nil:
		c.size = min(cmp.Or(c.size, maxSize), modelLimit)
	default:
		c.size = min(cmp.Or(c.size, maxDefaultSize), modelLimit)
	}
	c.overlap = c.size / 10
	if config.Has(OverlapKey) {
		c.overlap = min(config.Int(OverlapKey), c.size/2)
	}
	return c
}

// ForQueries returns a chunker of the same size that splits any text as prose, without overlap.
func (c Chunker) ForQueries() Chunker {
	c.overlap, c.boundaries = 0, proseBoundaries
	return c
}
