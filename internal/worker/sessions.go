package worker

import (
	"context"
	"errors"
	"time"

	"vecsink/connector"
	"vecsink/internal/config/secrets"
	"vecsink/internal/jobs"
	"vecsink/internal/kafka/browse"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/logging"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
)

// Sessions opens connectors' plugins outside their tasks, for jobs and searches.
type Sessions struct {
	Compiler

	state      *clusterState
	connectors *Connectors
	admin      *Admin
	baselines  *baselineChecker
	loggers    *logging.Loggers
}

// open checks a config and connects to its store. The caller must close the session.
func (ss *Sessions) open(ctx context.Context, config map[string]string, dryRun bool) (*jobs.Session, error) {
	return ss.newSession(config, dryRun, func(c compiled) (*pipeline.Session, error) {
		if !dryRun {
			guard, err := ss.baselines.guard(ctx, c, c.plan.Host.Log)
			if err != nil {
				return nil, err
			}
			guard.Repairs = true
		}
		return c.plan.Open(ctx)
	})
}

// newSession compiles a config, has openPlan open its plugins, and adds the clients that jobs read with.
func (ss *Sessions) newSession(config map[string]string, dryRun bool, openPlan func(compiled) (*pipeline.Session, error)) (*jobs.Session, error) {
	c := ss.compile(config)
	if err := c.Err(); err != nil {
		return nil, err
	}
	log := ss.loggers.Named("vecsink.task", c.redactor.Redact).With("connector", c.plan.Name)
	c.complete(ss.state.clusterID, log).DryRun = dryRun
	masker := ss.newMasker(c, config)
	disconnectRows := c.connectRows(c.plan.Name)
	plugins, err := openPlan(c)
	if err != nil {
		disconnectRows()
		return nil, masker.Redact(err)
	}

	clientID := "connector-inspector-" + c.plan.Name
	client, deadLetters := c.source.Client(clientID), c.deadLetterReader(clientID)
	s := &jobs.Session{Session: plugins, Masker: masker, Client: client}
	if topic := c.plan.DeadLetterTopic; topic != "" {
		s.DeadLetters = browse.Log{Client: deadLetters, Subscription: source.Subscription{Topics: []string{topic}, Hidden: ss.Config.stateTopics()}}
	}
	s.Close = func() {
		plugins.Close()
		disconnectRows()
		client.Close()
		deadLetters.Close()
	}
	return s, nil
}

// Try opens a dry run that goes on without the store if that does not answer.
// It works on a worker that is not running, too.
func (ss *Sessions) Try(ctx context.Context, config map[string]string) (*jobs.Session, error) {
	const timeout = 15 * time.Second
	within, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	s, noStore := ss.open(within, config, true)
	if noStore == nil {
		return s, nil
	}
	within, cancel = context.WithTimeout(ctx, timeout)
	defer cancel()
	s, err := ss.newSession(config, true, func(c compiled) (*pipeline.Session, error) { return c.plan.OpenWithoutStore(within), nil })
	if err != nil {
		return nil, err
	}
	s.NoStore = noStore
	return s, nil
}

// A masker implements [jobs.Masker].
type masker struct {
	all secrets.Redactor
	// inserted knows the values from config providers that the config can put into records.
	inserted secrets.Redactor
}

func (ss *Sessions) newMasker(c compiled, config map[string]string) masker {
	var inserted []string
	finder := secrets.NewFinder(c.Keys)
	for key, fetched := range ss.resolve(config).Fetched {
		if !finder.IsPassword(key) {
			inserted = append(inserted, fetched...)
		}
	}
	return masker{all: c.redactor, inserted: secrets.NewRedactor(inserted)}
}

func (m masker) Mask(text string) string     { return m.all.Redact(text) }
func (m masker) MaskData(text string) string { return m.inserted.Redact(text) }

func (m masker) Redact(err error) error {
	if err == nil {
		return nil
	}
	if _, refused := errors.AsType[*jobs.RefusedError](err); refused {
		return &jobs.RefusedError{Reason: m.Mask(err.Error())}
	}
	return connector.ClassOf(err, connector.Transient).Mark(errors.New(m.Mask(err.Error())))
}

// deadLetterReader returns a client of the cluster that dead letters go to. It logs in as the
// connector's consumer where that is in the same cluster, as a producer may not be allowed to read.
func (c compiled) deadLetterReader(clientID string) *kafkaclient.Lazy {
	if c.producer.Brokers() == c.consumer.Brokers() {
		return c.consumer.Reader(clientID)
	}
	return kafkaclient.Lazily(func() (*kafkaclient.Client, error) { return kafkaclient.Open(c.producer, clientID, nil) })
}
