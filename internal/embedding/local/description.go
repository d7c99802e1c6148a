package local

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"vecsink/internal/embedding/local/internal/encoder"
	"vecsink/internal/embedding/local/internal/tokenizer"
)

const weightsFile = "model.safetensors"

// A description holds everything about a model except its weights.
type description struct {
	config    encoder.Config
	tokenizer *tokenizer.Tokenizer
	lowercase bool
	maxTokens int
	// pooling lists the pooling modes. The model's vector is the concatenation of their results.
	pooling                     []pooler
	normalize                   bool
	documentPrompt, queryPrompt string
	fingerprint                 string
}

// describe reads a model as sentence-transformers saves it. The fingerprint depends on which files
// are read and in what order. Users' stores and caches hold it, so neither may change.
func describe(files *modelFiles) (d description, weights *io.SectionReader, err error) {
	transformer, pooling, err := d.readModules(files)
	if err != nil {
		return d, nil, err
	}
	if err := d.readTransformer(files, transformer); err != nil {
		return d, nil, err
	}
	if err := d.readPrompts(files); err != nil {
		return d, nil, err
	}
	err = files.parse(path.Join(pooling, "config.json"), func(data []byte) (err error) {
		d.pooling, err = parsePooling(data, d.documentPrompt+d.queryPrompt != "")
		return err
	})
	if err != nil {
		return d, nil, err
	}
	weights, err = files.open(path.Join(transformer, weightsFile), maxWeightsBytes)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("it has no %s; a current sentence-transformers writes one when it saves the model: %w", weightsFile, err)
	}
	d.fingerprint = files.fingerprint()
	return d, weights, err
}

// readModules returns the folders of the Transformer and Pooling modules.
func (d *description) readModules(files *modelFiles) (transformer, pooling string, err error) {
	var modules []struct{ Path, Type string }
	err = files.decode("modules.json", &modules)
	if errors.Is(err, fs.ErrNotExist) {
		return "", "", fmt.Errorf("no sentence-transformers model is there; check the name: %w", err)
	}
	if err != nil {
		return "", "", err
	}
	var kinds []string
	for _, module := range modules {
		kind := module.Type
		if strings.HasPrefix(kind, "sentence_transformers.") {
			kind = kind[strings.LastIndex(kind, ".")+1:]
		}
		kinds = append(kinds, kind)
	}
	const needed = "Transformer, Pooling"
	listed := strings.Join(kinds, ", ")
	d.normalize = listed == needed+", Normalize"
	if !d.normalize && listed != needed || len(modules) < 2 {
		return "", "", fmt.Errorf("its modules are [%s], and only %s and an optional Normalize are supported", listed, needed)
	}
	return modules[0].Path, modules[1].Path, nil
}

func (d *description) readTransformer(files *modelFiles, folder string) error {
	err := files.parse(path.Join(folder, "config.json"), func(data []byte) (err error) {
		d.config, err = encoder.ParseConfig(data)
		return err
	})
	if err != nil {
		return err
	}
	var module struct {
		MaxLength int  `json:"max_seq_length"`
		Lowercase bool `json:"do_lower_case"`
	}
	if err := files.decodeIfPresent(path.Join(folder, "sentence_bert_config.json"), &module); err != nil {
		return err
	}
	var config tokenizer.Config
	if err := files.decodeIfPresent(path.Join(folder, "tokenizer_config.json"), &config); err != nil {
		return err
	}
	err = files.parse(path.Join(folder, "tokenizer.json"), func(data []byte) (err error) {
		d.tokenizer, err = tokenizer.Parse(data, config, d.config.Vocabulary)
		return err
	})
	if err != nil {
		return err
	}
	positions := float64(d.config.MaxLength())
	length := int(min(cmp.Or(float64(module.MaxLength), config.MaxLength, positions), positions))
	d.lowercase, d.maxTokens = module.Lowercase, length-len(d.tokenizer.Before)-len(d.tokenizer.After)
	if d.maxTokens < 1 {
		return fmt.Errorf("its max_seq_length of %d leaves no room for text", length)
	}
	return nil
}

func (d *description) readPrompts(files *modelFiles) error {
	const name = "config_sentence_transformers.json"
	var config struct {
		Prompts    map[string]string `json:"prompts"`
		Default    string            `json:"default_prompt_name"`
		Dimensions int               `json:"truncate_dim"`
	}
	if err := files.decodeIfPresent(name, &config); err != nil {
		return err
	}
	if config.Dimensions != 0 {
		return fmt.Errorf("%s: truncate_dim is not supported", name)
	}
	prompts := config.Prompts
	d.documentPrompt = cmp.Or(prompts["document"], prompts["passage"], prompts["corpus"], prompts[config.Default])
	d.queryPrompt = cmp.Or(prompts["query"], prompts[config.Default])
	return nil
}
