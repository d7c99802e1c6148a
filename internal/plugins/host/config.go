package host

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"vecsink/connector"
	"vecsink/internal/plugins/archive"
	"vecsink/internal/plugins/protocol"
)

// An installed is a plugin that may be run.
type installed struct {
	*archive.Manifest
	folder string

	mu       sync.Mutex
	verdicts map[[sha256.Size]byte]judged
}

type judged struct {
	protocol.Verdict
	at time.Time
}

// Sink returns the plugin's entry in the worker's table. It must not be a skipped one.
func (f *Found) Sink() connector.Plugin[connector.Sink] {
	p := &installed{Manifest: f.Manifest, folder: f.folder, verdicts: map[[sha256.Size]byte]judged{}}
	entry := connector.Plugin[connector.Sink]{Class: p.Class, Version: p.Version, Doc: p.Doc, New: p.newSink}
	entry.Implies = func(config connector.Config) map[string]string {
		verdict, _ := p.judge(config) // New reports the error
		return verdict.Implied
	}
	for _, key := range p.Keys {
		if slices.Contains(p.SensitiveKeys, key.Name) {
			key.Type, key.Choices = connector.Password, nil
		}
		entry.Keys = append(entry.Keys, connector.Key{
			Name: key.Name, Type: key.Type, Default: key.Default, Required: key.Required, Doc: key.Doc,
			Choices: key.Choices, Address: key.Address, Prominent: key.Prominent, Affects: key.Affects,
		})
	}
	return entry
}

// executable returns its path, if it still is the one in the manifest.
func (p *installed) executable() (string, error) {
	hideEnvironment()
	return filepath.Join(p.folder, p.Executables[archive.Platform].Path), p.Verify(p.folder)
}

// values are all that the plugin learns of a connector's config.
func (p *installed) values(config connector.Config) map[string]string {
	values := map[string]string{}
	for _, key := range p.Keys {
		if value := config.String(key.Name); value != key.Default || config.Given(key.Name) {
			values[key.Name] = value
		}
	}
	return values
}

// judge asks the plugin once for each config, as the worker compiles one for every request.
// Faults are soon asked about again: one may be a missing file that has come since.
func (p *installed) judge(config connector.Config) (protocol.Verdict, error) {
	values := p.values(config)
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", values))
	p.mu.Lock()
	defer p.mu.Unlock()
	const faultsLast = 2 * time.Second
	if last, known := p.verdicts[digest]; known && (len(last.Faults) == 0 || time.Since(last.at) < faultsLast) {
		return last.Verdict, nil
	}
	var verdict protocol.Verdict
	executable, err := p.executable()
	if err == nil {
		err = protocol.Ask(context.Background(), executable, protocol.ValidateCommand, values, &verdict)
	}
	if err != nil {
		return verdict, err
	}
	const mostVerdicts = 4096
	if len(p.verdicts) >= mostVerdicts {
		clear(p.verdicts)
	}
	p.verdicts[digest] = judged{verdict, time.Now()}
	return verdict, nil
}

func (p *installed) newSink(config connector.Config) (connector.Sink, error) {
	verdict, err := p.judge(config)
	for _, fault := range verdict.Faults {
		err = errors.Join(err, fault)
	}
	return &sink{supervisor: &supervisor{plugin: p, host: config.Host, values: p.values(config)}, verdict: verdict}, err
}
