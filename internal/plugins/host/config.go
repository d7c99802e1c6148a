package host

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"vecsink/connector"
	"vecsink/internal/plugins/archive"
	"vecsink/plugin/protocol"
)

// An installedPlugin is one that may be run.
type installedPlugin struct {
	*archive.Manifest
	folder string

	mu          sync.Mutex
	validations map[[sha256.Size]byte]validation // by the digest of the request
}

type validation struct {
	response *protocol.ValidateResponse
	at       time.Time
}

// Sink returns the plugin's entry in the worker's table. It must not be a skipped one.
func (f *Found) Sink() connector.Plugin[connector.Sink] {
	p := &installedPlugin{Manifest: f.Manifest, folder: f.folder, validations: map[[sha256.Size]byte]validation{}}
	entry := connector.Plugin[connector.Sink]{Class: p.Class, Version: p.Version, Doc: p.Doc, New: p.newSink}
	entry.Defaults = func(config connector.Config) connector.Defaults {
		response, _ := p.validate(&protocol.ValidateRequest{Config: p.values(config), Host: protocol.NewHost(config.Host)}) // New reports the error
		return response.GetDefaults().Decode()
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
func (p *installedPlugin) executable() (string, error) {
	hideEnvironment()
	return filepath.Join(p.folder, p.Executables[archive.Platform].Path), p.Verify(p.folder)
}

// values are all that the plugin learns of a connector's config.
func (p *installedPlugin) values(config connector.Config) map[string]string {
	values := map[string]string{}
	for _, key := range p.Keys {
		if value := config.String(key.Name); value != key.Default || config.Given(key.Name) {
			values[key.Name] = value
		}
	}
	return values
}

// validate runs the plugin's validation. The worker compiles a config for every
// request, so responses are cached. One with faults soon expires, since a missing file may have been added.
func (p *installedPlugin) validate(request *protocol.ValidateRequest) (*protocol.ValidateResponse, error) {
	const faultsExpireAfter, maxCached = 2 * time.Second, 4096
	input, err := protojson.Marshal(request)
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(input) // protojson sorts a map's keys
	p.mu.Lock()
	defer p.mu.Unlock()
	last, cached := p.validations[digest]
	if cached && (len(last.response.GetFaults()) == 0 || time.Since(last.at) < faultsExpireAfter) {
		return last.response, nil
	}
	response, err := p.runValidation(input)
	if err != nil {
		return nil, err
	}
	if len(p.validations) >= maxCached {
		clear(p.validations)
	}
	p.validations[digest] = validation{response, time.Now()}
	return response, nil
}

func (p *installedPlugin) runValidation(input json.RawMessage) (*protocol.ValidateResponse, error) {
	executable, err := p.executable()
	if err != nil {
		return nil, err
	}
	var output json.RawMessage
	if err := archive.Ask(context.Background(), executable, protocol.ValidateCommand, input, &output); err != nil {
		return nil, err
	}
	response := new(protocol.ValidateResponse)
	if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(output, response); err != nil {
		return nil, fmt.Errorf("the plugin %s printed no ValidateResponse: %w", p.Name, err)
	}
	return response, nil
}

func (p *installedPlugin) newSink(config connector.Config) (connector.Sink, error) {
	values := p.values(config)
	response, err := p.validate(&protocol.ValidateRequest{Config: values, Host: protocol.NewHost(config.Host)})
	for _, fault := range response.GetFaults() {
		err = errors.Join(err, &connector.Fault{Key: fault.GetKey(), Message: fault.GetMessage()})
	}
	return &sink{supervisor: &supervisor{plugin: p, host: config.Host, values: values}, validation: response}, err
}
