package providers

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/propfile"
	"vecsink/internal/files/smallfile"
)

const (
	javaPackage = "org.apache.kafka.common.config.provider."
	pathsKey    = "allowed.paths"
	patternKey  = "allowlist.pattern"
)

var allowedPaths = connector.Key{Name: pathsKey, Type: connector.List, Doc: "The files and folders that may be read. " +
	"Unset, as in Kafka, that is all of them, except under `/proc`, `/sys` and `/dev`."}

// Plugins are the provider classes.
var Plugins = []connector.Plugin[Provider]{
	{
		Class: javaPackage + "FileConfigProvider",
		Doc:   "`${alias:/path/file.properties:key}` is a key of a properties file.",
		Keys:  []connector.Key{allowedPaths},
		New:   func(c connector.Config) (Provider, error) { return fileProvider{c.List(pathsKey)}, nil },
	},
	{
		Class: javaPackage + "DirectoryConfigProvider",
		Doc:   "`${alias:/path/folder:name}` is the content of a file in a folder.",
		Keys:  []connector.Key{allowedPaths},
		New:   func(c connector.Config) (Provider, error) { return directoryProvider{c.List(pathsKey)}, nil },
	},
	{
		Class: javaPackage + "EnvVarConfigProvider",
		Doc:   "`${alias:NAME}` is an environment variable.",
		Keys: []connector.Key{{Name: patternKey, Type: connector.String, Doc: "A pattern for the whole names of the variables that may be read. " +
			"Unset, as in Kafka, that is all of them, except the worker's own `CONNECT_*`."}},
		New: func(c connector.Config) (Provider, error) {
			if !c.Has(patternKey) {
				return envProvider{}, nil
			}
			allowed, err := regexp.Compile("^(?:" + c.String(patternKey) + ")$")
			if err != nil {
				return nil, connector.Faultf(patternKey, "%v", err)
			}
			return envProvider{allowed}, nil
		},
	},
}

type envProvider struct {
	allowed *regexp.Regexp // nil if unset
}

func (p envProvider) Confined() bool { return p.allowed != nil }

func (p envProvider) Get(path, name string) (string, error) {
	if path != "" || p.Confined() && !p.allowed.MatchString(name) || !p.Confined() && strings.HasPrefix(name, "CONNECT_") {
		return "", errors.New("the worker's " + patternKey + " does not allow this variable")
	}
	value, set := os.LookupEnv(name)
	if !set {
		return "", errors.New("the variable is not set on this worker")
	}
	return value, nil
}

type fileProvider struct{ confinement }

func (p fileProvider) Get(path, key string) (string, error) {
	data, err := p.read(path)
	if err != nil {
		return "", err
	}
	values, err := propfile.Parse(data)
	if err != nil {
		return "", errors.New("the file is not in properties format")
	}
	value, ok := values[key]
	if !ok {
		return "", errors.New("the file has no such key")
	}
	return value, nil
}

type directoryProvider struct{ confinement }

func (p directoryProvider) Get(folder, name string) (string, error) {
	data, err := p.read(filepath.Join(folder, name))
	return string(data), err
}

// A confinement lists the files and folders that may be read.
type confinement []string

func (c confinement) Confined() bool { return len(c) > 0 }

func (c confinement) read(path string) ([]byte, error) { return smallfile.Read(c.open, path) }

// systemPath matches where the worker's own environment and memory can be read.
var systemPath = regexp.MustCompile(`^/(proc|sys|dev)/`)

// open follows links within an allowed folder, as Kubernetes mounts need, but not out of it.
func (c confinement) open(path string, flag int, mode os.FileMode) (*os.File, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if !c.Confined() {
		path, err = filepath.EvalSymlinks(path)
		if err != nil {
			return nil, err
		}
		if !systemPath.MatchString(path) {
			return os.OpenFile(path, flag, mode)
		}
	}
	for _, allowed := range c {
		allowed, err = filepath.Abs(allowed)
		if err != nil {
			return nil, err
		}
		if path == allowed {
			return os.OpenFile(path, flag, mode)
		}
		if inside, ok := strings.CutPrefix(path, strings.TrimSuffix(allowed, "/")+"/"); ok {
			return openInside(allowed, inside, flag, mode)
		}
	}
	return nil, errors.New("the worker's " + pathsKey + " does not allow this path")
}

func openInside(folder, path string, flag int, mode os.FileMode) (*os.File, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(path, flag, mode)
}
