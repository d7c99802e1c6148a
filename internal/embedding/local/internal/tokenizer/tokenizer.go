// Package tokenizer gives the token IDs that Hugging Face's tokenizers library gives for
// a tokenizer.json, for WordPiece and Unigram models. Time is linear in the text.
package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Tokenizer is safe for concurrent use.
type Tokenizer struct {
	// Before and After are the special tokens that the model expects around a text.
	Before, After []int32
	// raw tokens are looked for before the text is normalised, and normalized ones after.
	raw, normalized addedTokens
	scheme          scheme
}

// A scheme is a normaliser, a pre-tokenizer and a model that belong together.
type scheme interface {
	normalize(text string) string
	appendIDs(ids []int32, normalized string) []int32
}

// file is tokenizer.json.
type file struct {
	Added         []addedToken  `json:"added_tokens"`
	Normalizer    normalizer    `json:"normalizer"`
	PreTokenizer  preTokenizer  `json:"pre_tokenizer"`
	PostProcessor postProcessor `json:"post_processor"`
	Model         struct {
		Type         string          `json:"type"`
		Vocabulary   json.RawMessage `json:"vocab"`
		Unknown      string          `json:"unk_token"`
		UnknownID    *int32          `json:"unk_id"`
		Continuation string          `json:"continuing_subword_prefix"`
		LongestWord  int             `json:"max_input_chars_per_word"`
		ByteFallback bool            `json:"byte_fallback"`
	} `json:"model"`
}

type normalizer struct {
	Type  string       `json:"type"`
	Steps []normalizer `json:"normalizers"`
	bertNormalizer
	CharMap []byte                 `json:"precompiled_charsmap"`
	Pattern struct{ Regex string } `json:"pattern"`
	Content string                 `json:"content"`
}

type preTokenizer struct {
	Type        string         `json:"type"`
	Steps       []preTokenizer `json:"pretokenizers"`
	Replacement string         `json:"replacement"`
	AddPrefix   *bool          `json:"add_prefix_space"`
	Prepend     string         `json:"prepend_scheme"`
	Split       *bool          `json:"split"`
}

// Config is tokenizer_config.json.
type Config struct {
	Class        string  `json:"tokenizer_class"`
	MaxLength    float64 `json:"model_max_length"`
	Lowercase    *bool   `json:"do_lower_case"`
	StripAccents *bool   `json:"strip_accents"`
	Chinese      *bool   `json:"tokenize_chinese_chars"`
}

// unsetOrTrue reads a flag whose default is true.
func unsetOrTrue(flag *bool) bool { return flag == nil || *flag }

// override applies the changes that the Python class named by c makes to f when it loads it.
func (c Config) override(f *file) error {
	switch strings.TrimSuffix(c.Class, "Fast") {
	case "BertTokenizer", "DistilBertTokenizer", "MPNetTokenizer":
		f.Normalizer.Lowercase, f.Normalizer.Chinese, f.Normalizer.StripAccents = unsetOrTrue(c.Lowercase), unsetOrTrue(c.Chinese), c.StripAccents
	case "", "PreTrainedTokenizer", "TokenizersBackend", "XLMRobertaTokenizer":
		if c.Class == "" && c.Lowercase != nil {
			f.Normalizer.Lowercase = *c.Lowercase
		}
	default:
		return fmt.Errorf("the tokenizer class %q is not supported", c.Class)
	}
	return nil
}

// Parse reads tokenizer.json, and rejects one that it would not apply correctly. Every ID
// that the tokenizer returns is below vocabulary.
func Parse(data []byte, config Config, vocabulary int) (*Tokenizer, error) {
	var f file
	if err := json.Unmarshal(data, &f); err != nil {
		return nil, err
	}
	if err := config.override(&f); err != nil {
		return nil, err
	}
	t := new(Tokenizer)
	var (
		ids []int32
		err error
	)
	// Old files leave out the type.
	switch kind := f.Model.Type; {
	case kind == "WordPiece", kind == "" && f.Model.LongestWord > 0:
		t.scheme, ids, err = newWordPiece(&f)
	case kind == "Unigram", kind == "" && f.Model.UnknownID != nil:
		t.scheme, ids, err = newUnigram(&f)
	default:
		err = fmt.Errorf("its model is %s, and only WordPiece and Unigram are supported", cmp.Or(kind, "of no known type"))
	}
	if err != nil {
		return nil, err
	}
	t.Before, t.After, err = f.PostProcessor.specialTokens()
	if err != nil {
		return nil, err
	}
	for _, token := range f.Added {
		set := &t.raw
		if token.Normalized {
			set, token.Content = &t.normalized, t.scheme.normalize(token.Content)
		}
		if err := set.add(token); err != nil {
			return nil, err
		}
		ids = append(ids, token.ID)
	}
	for _, id := range slices.Concat(ids, t.Before, t.After) {
		if id < 0 || int(id) >= vocabulary {
			return nil, fmt.Errorf("it has the ID %d, but the model has %d tokens", id, vocabulary)
		}
	}
	return t, nil
}

// AppendIDs appends the tokens of text, without Before and After. Invalid UTF-8 counts as U+FFFD.
func (t *Tokenizer) AppendIDs(ids []int32, text string) []int32 {
	return t.raw.split(ids, strings.ToValidUTF8(text, "\uFFFD"), func(ids []int32, between string) []int32 {
		return t.normalized.split(ids, t.scheme.normalize(between), t.scheme.appendIDs)
	})
}

type postProcessor struct {
	Type string `json:"type"`
	// Start and End are pairs of a token and its ID.
	Start    [2]any `json:"cls"`
	End      [2]any `json:"sep"`
	Template []map[string]struct {
		Name string `json:"id"`
		Type int    `json:"type_id"`
	} `json:"single"`
	Special map[string]struct{ IDs []int32 } `json:"special_tokens"`
}

func (p postProcessor) specialTokens() (before, after []int32, err error) {
	switch p.Type {
	case "BertProcessing", "RobertaProcessing":
		start, hasStart := p.Start[1].(float64)
		end, hasEnd := p.End[1].(float64)
		if hasStart && hasEnd {
			return []int32{int32(start)}, []int32{int32(end)}, nil
		}
	case "TemplateProcessing":
		side, texts := &before, 0
		for _, piece := range p.Template {
			for kind, item := range piece {
				switch {
				case item.Type != 0:
					return nil, nil, errors.New("its post_processor uses a second token type, which is not supported")
				case kind == "Sequence":
					side, texts = &after, texts+1
				default:
					*side = append(*side, p.Special[item.Name].IDs...)
				}
			}
		}
		if texts == 1 && len(before) > 0 {
			return before, after, nil
		}
	}
	return nil, nil, fmt.Errorf("its post_processor (%q) is not supported: it must put a start token before the text", p.Type)
}
