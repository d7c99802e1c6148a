package embedding

import (
	"context"
	"errors"
	"fmt"

	"vecsink/connector"
	"vecsink/internal/embedding/local"
	"vecsink/internal/files/folders"
)

// A provider runs a model. Between open and close it may be used from several goroutines.
type provider interface {
	// open is called again after a transient error.
	open(ctx context.Context) (model, error)
	// embed returns a vector for each text, and never cuts one off.
	embed(ctx context.Context, texts []string) ([][]float32, error)
	close() error
}

// A model is what is known of the one that a provider runs.
type model struct {
	name string
	// identity differs between models whose vectors do. Stored hashes depend on it.
	identity string
	// place is where the model runs, if not in the process.
	place      string
	dimensions int // 0 if only a vector will tell
	batchSize  int

	// count leaves out the tokens that the model puts around every text, and so does maxTokens.
	count     func(text string) int
	maxTokens int // 0 if it is not known

	documentPrefix, queryPrefix string
}

// A refusal is an answer that the request's size, or any one of its texts, may have caused.
type refusal struct {
	error
	tooLong bool
}

func (r refusal) Unwrap() error { return r.error }

// An overQuota is an answer that the request has more tokens than a minute's quota, so that no wait helps.
type overQuota struct {
	error
	share float64 // of the request that would fit
}

func (q overQuota) Unwrap() error { return q.error }

// A crash is a service's own fault, which one of the texts may have set off.
type crash struct{ error }

func (c crash) Unwrap() error { return c.error }

// inProcess is the local provider.
type inProcess struct {
	host     *connector.Host
	name     string
	isFolder bool

	loaded *local.Model // nil until it is open
}

func (p *inProcess) open(ctx context.Context) (_ model, err error) {
	if p.loaded == nil {
		p.loaded, err = p.load(ctx)
		if err != nil {
			return model{}, err
		}
	}
	loaded, known := p.loaded, familyOf(p.name)
	m := model{
		name: p.name, identity: "local " + loaded.Fingerprint(), dimensions: loaded.Dimensions(), batchSize: 256,
		count: loaded.CountTokens, maxTokens: loaded.MaxTokens(),
	}
	m.documentPrefix, m.queryPrefix = loaded.Prompts()
	if m.documentPrefix+m.queryPrefix == "" {
		m.documentPrefix, m.queryPrefix = known.documentPrefix, known.queryPrefix
	}
	return m, nil
}

func (p *inProcess) load(ctx context.Context) (*local.Model, error) {
	options := local.Options{Progress: func(text string) { p.host.Log.Info(text) }}
	if !p.isFolder {
		options.Model = p.name
		return local.Load(ctx, options)
	}
	root, err := folders.Allowed(p.host.Folders).OpenRoot(p.name)
	if err != nil {
		return nil, connector.Fatal.Mark(fmt.Errorf("opening %s: %w", modelKey, err))
	}
	defer root.Close()
	options.Folder = p.name
	return local.Load(ctx, options)
}

func (p *inProcess) embed(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, err := p.loaded.Embed(ctx, texts)
	if errors.Is(err, local.ErrTooLong) {
		err = refusal{err, true}
	}
	return vectors, err
}

func (p *inProcess) close() error {
	if p.loaded == nil {
		return nil
	}
	return p.loaded.Close()
}
