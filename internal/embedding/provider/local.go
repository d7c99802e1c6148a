package provider

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"vecsink/connector"
	"vecsink/internal/embedding/local"
	"vecsink/internal/files/folders"
)

const (
	localName      = "local"
	localBatchSize = 256
)

// A localProvider runs the model in this process.
type localProvider struct {
	host     *connector.Host
	name     string // on Hugging Face, or the path of a folder
	isFolder bool

	loaded *local.Model // nil until Open has succeeded
}

func newLocal(config connector.Config) (Provider, error) {
	var faults []error
	for _, key := range []string{URLKey, APIKeyKey, HeadersKey} {
		if config.Has(key) {
			faults = append(faults, connector.Faultf(key, "the local model calls no service; set %s to openai or ollama, or remove this key", NameKey))
		}
	}
	p := &localProvider{host: config.Host, name: effectiveModel(config)}
	p.isFolder = filepath.IsAbs(p.name) || strings.HasPrefix(p.name, ".")
	if p.isFolder {
		if err := folders.Allowed(config.Host.Folders).Check(p.name); err != nil {
			faults = append(faults, connector.Faultf(ModelKey, "%v", err))
		}
	}
	return p, errors.Join(faults...)
}

func (p *localProvider) Open(ctx context.Context) (_ Model, err error) {
	if p.loaded == nil {
		p.loaded, err = p.load(ctx)
		if err != nil {
			return Model{}, err
		}
	}
	m := Model{
		Name: p.name, Identity: "local " + p.loaded.Fingerprint(), Dimensions: p.loaded.Dimensions(), BatchSize: localBatchSize,
		CountTokens: p.loaded.CountTokens, MaxTokens: p.loaded.MaxTokens(),
	}
	m.DocumentPrefix, m.QueryPrefix = p.loaded.Prompts()
	if m.DocumentPrefix+m.QueryPrefix == "" {
		family := familyOf(p.name)
		m.DocumentPrefix, m.QueryPrefix = family.documentPrefix, family.queryPrefix
	}
	return m, nil
}

func (p *localProvider) load(ctx context.Context) (*local.Model, error) {
	options := local.Options{Progress: func(text string) { p.host.Log.Info(text) }}
	if !p.isFolder {
		options.Model = p.name
		return local.Load(ctx, options)
	}
	root, err := folders.Allowed(p.host.Folders).OpenRoot(p.name)
	if err != nil {
		return nil, connector.Fatal.Mark(fmt.Errorf("opening %s: %w", ModelKey, err))
	}
	defer root.Close()
	options.Folder = p.name
	return local.Load(ctx, options)
}

func (p *localProvider) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, err := p.loaded.Embed(ctx, texts)
	if errors.Is(err, local.ErrTooLong) {
		err = RejectedError{Err: err, TooLong: true}
	}
	return vectors, err
}

func (p *localProvider) Close() error {
	if p.loaded == nil {
		return nil
	}
	return p.loaded.Close()
}
