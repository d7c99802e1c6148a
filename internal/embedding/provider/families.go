package provider

import (
	"path"
	"regexp"
	"strings"

	"vecsink/internal/embedding/tokens"
)

// A family holds what the publishers of some related models document about them.
type family struct {
	names                       *regexp.Regexp
	maxTokens                   int
	documentPrefix, queryPrefix string
	countTokens                 func(text string) int // nil for an estimate
}

const retrievalPrompt = "Represent this sentence for searching relevant passages: "

// The first family that matches applies. A document prefix is part of each chunk's hash, so changing
// one here makes users embed all their texts again.
var families = []family{
	{names: regexp.MustCompile(`^text-embedding-(3-|ada-002)`), maxTokens: 8191, countTokens: tokens.CountOpenAI},
	{names: regexp.MustCompile(`^nomic-embed-text-v2`), maxTokens: 510, documentPrefix: "search_document: ", queryPrefix: "search_query: "},
	// The model takes 8192 tokens, but Ollama gives it 2048.
	{names: regexp.MustCompile(`^nomic-embed-text`), maxTokens: 2046, documentPrefix: "search_document: ", queryPrefix: "search_query: "},
	{names: regexp.MustCompile(`^(multilingual-)?e5-(small|base|large)(-v2)?$`), maxTokens: 510, documentPrefix: "passage: ", queryPrefix: "query: "},
	{names: regexp.MustCompile(`^snowflake-arctic-embed(2|-\w+-v2)`), maxTokens: 2046, queryPrefix: "query: "},
	{names: regexp.MustCompile(`^(mxbai-embed-large|snowflake-arctic-embed|bge-(small|base|large)($|-en))`), maxTokens: 510, queryPrefix: retrievalPrompt},
	{names: regexp.MustCompile(`^embeddinggemma`), maxTokens: 2046, documentPrefix: "title: none | text: ", queryPrefix: "task: search result | query: "},
	{names: regexp.MustCompile(`^all-minilm-l12`), maxTokens: 126},
	{names: regexp.MustCompile(`^all-minilm`), maxTokens: 254},
}

// familyOf matches a model's name, ignoring its owner and tag. An unknown model gets the zero family.
func familyOf(name string) family {
	name, _, _ = strings.Cut(path.Base(strings.ToLower(name)), ":")
	for _, f := range families {
		if f.names.MatchString(name) {
			return f
		}
	}
	return family{}
}
