package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/builtin"
	"vecsink/connector"
	"vecsink/internal/config/configparser"
	product "vecsink/internal/worker"
	"vecsink/record"
	"vecsink/test/testenv"
)

// A panicker is a plugin of every kind, which panics in one of its methods.
type panicker struct{ in string }

func (p panicker) at(method string) error {
	if p.in == method {
		panic("a bug in " + method)
	}
	return nil
}

func (p panicker) Open(context.Context) error { return p.at("Open") }
func (p panicker) Close() error               { return nil }

func (p panicker) Convert(context.Context, *record.Message, connector.Part) (record.Value, error) {
	return record.Struct(nil), p.at("Convert")
}

func (p panicker) Apply(context.Context, *record.Record) (bool, error) { return true, p.at("Apply") }
func (p panicker) Prepare(context.Context, *connector.Document) error  { return p.at("Prepare") }

func (p panicker) Write(context.Context, []*connector.Document) (map[int]error, error) {
	return nil, p.at("Write")
}

func panicking[T any](method string) connector.Plugin[T] {
	return connector.Plugin[T]{Class: "PanicsIn" + method, New: func(connector.Config) (T, error) { return any(panicker{method}).(T), nil }}
}

func TestAPanicFailsItsOwnTaskAlone(t *testing.T) {
	t.Parallel()
	kafka, plugins := testenv.Broker(t), builtin.Plugins()
	methods := []string{"Open", "Convert", "Apply", "Prepare", "Write", "Nothing"}
	for _, method := range methods {
		plugins.Sinks = append(plugins.Sinks, panicking[connector.Sink](method))
		plugins.Converters = append(plugins.Converters, panicking[connector.Converter](method))
		plugins.Transforms = append(plugins.Transforms, panicking[connector.Transform](method))
	}
	config, err := product.ParseConfig(workerKeys(kafka), plugins, func(*configparser.Parser) {})
	require.NoError(t, err)
	w := product.New("here:1", product.Compiler{Config: config, Plugins: plugins, Sources: builtin.Sources()}, config.Loggers(io.Discard))
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- w.Run(ctx) }()
	defer func() {
		stop()
		require.NoError(t, <-ended)
	}()
	require.NoError(t, w.Health.AwaitState(ctx))

	kafka.Produce(t, "items", kv("a", "1"))
	for _, method := range methods {
		class := "PanicsIn" + method
		_, _, err := w.Admin.Put(ctx, method, keys{
			"name": method, "topics": "items", "errors.tolerance": "all",
			"connector.class": class, "value.converter": class, "transforms": "t", "transforms.t.type": class,
		}, nil)
		require.NoError(t, err)
	}
	for _, method := range methods[:len(methods)-1] {
		testenv.Eventually(t, waitTimeout, func() error {
			view, err := w.Connectors.Get(ctx, method)
			require.NoError(t, err)
			if status := fmt.Sprintf("%+v", view.Statuses()); !regexp.MustCompile(`(?s)FAILED.*a bug in ` + method).MatchString(status) {
				return errors.New(status)
			}
			return nil
		})
		require.Zero(t, kafka.Committed(t, "connect-"+method, "items")[0])
	}
	kafka.Produce(t, "items", kv("b", "2"))
	testenv.Eventually(t, waitTimeout, func() error {
		if lag := kafka.Lag(t, "connect-Nothing", "items"); lag > 0 {
			return fmt.Errorf("the healthy connector's lag is %d", lag)
		}
		return nil
	})
}
