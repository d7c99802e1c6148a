package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"vecsink/connector"
	"vecsink/internal/config/secrets"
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

// A Session is a config's plugins, open for a request.
type Session struct {
	*pipeline.Session
	// NoStore says why a session from [Sessions.Try] runs without its store, if it does.
	NoStore error

	compiled       compiled
	inserted       secrets.Redactor
	hidden         []string
	source         source.Client
	deadLetters    *kafkaclient.Lazy
	disconnectRows func()
}

// Open checks a config and connects to its store. The caller must close the session.
// Its errors may quote secrets until they have passed Redact.
func (ss *Sessions) Open(ctx context.Context, config map[string]string, dryRun bool) (*Session, error) {
	s, err := ss.newSession(config, dryRun)
	if err != nil {
		return nil, err
	}
	if !dryRun {
		_, guard, err := ss.baselines.guard(ctx, s.compiled, s.compiled.plan.Host.Log)
		if err != nil {
			return nil, s.Redact(err)
		}
		guard.Repairs = true
	}
	s.Session, err = s.compiled.plan.Open(ctx)
	if err != nil {
		return nil, s.Redact(err)
	}
	return s, nil
}

func (ss *Sessions) newSession(config map[string]string, dryRun bool) (*Session, error) {
	c := ss.compile(config)
	if err := c.Err(); err != nil {
		return nil, err
	}
	log := ss.loggers.Named("vecsink.task", c.redactor.Redact).With("connector", c.plan.Name)
	c.complete(ss.state.clusterID, log).DryRun = dryRun
	var inserted []string
	finder := secrets.NewFinder(c.Keys)
	for key, fetched := range ss.resolve(config).Fetched {
		if !finder.IsPassword(key) {
			inserted = append(inserted, fetched...)
		}
	}
	s := &Session{compiled: c, inserted: secrets.NewRedactor(inserted), hidden: ss.Config.stateTopics()}
	s.source = c.source.Client("connector-inspector-" + c.plan.Name)
	s.deadLetters = c.deadLetterReader("connector-inspector-" + c.plan.Name)
	s.disconnectRows = c.connectRows(c.plan.Name)
	return s, nil
}

// Try is Open for a dry run that goes on without the store if that does not answer.
// It works on a worker that is not running, too.
func (ss *Sessions) Try(ctx context.Context, config map[string]string) (*Session, error) {
	const timeout = 15 * time.Second
	within, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	s, noStore := ss.Open(within, config, true)
	if noStore == nil {
		return s, nil
	}
	s, err := ss.newSession(config, true)
	if err != nil {
		return nil, err
	}
	within, cancel = context.WithTimeout(ctx, timeout)
	defer cancel()
	s.Session, s.NoStore = s.compiled.plan.OpenWithoutStore(within), noStore
	return s, nil
}

// Close closes the plugins and the Kafka clients.
func (s *Session) Close() {
	s.Session.Close()
	s.disconnectRows()
	s.source.Close()
	s.deadLetters.Close()
}

// Warnings returns what is legal in the config, but probably a mistake.
func (s *Session) Warnings() []string { return s.compiled.Warnings }

// Mask returns text without the config's secrets.
func (s *Session) Mask(text string) string { return s.compiled.redactor.Redact(text) }

// MaskData returns records' text without the provider secrets that a config can put into it.
// Masking passwords too would tell whoever chooses the records which of their guesses is right.
func (s *Session) MaskData(text string) string { return s.inserted.Redact(text) }

// Redact returns an error of the same class without the config's secrets, or nil for nil.
func (s *Session) Redact(err error) error {
	if err == nil {
		return nil
	}
	if _, refused := errors.AsType[*RefusedError](err); refused {
		return &RefusedError{s.Mask(err.Error())}
	}
	return connector.ClassOf(err, connector.Transient).Mark(errors.New(s.Mask(err.Error())))
}

// Source returns a client of the connector's source, which is closed with the session.
func (s *Session) Source() source.Client { return s.source }

// DeadLetterLog returns a reader of the connector's dead letter topic.
func (s *Session) DeadLetterLog() (source.Log, error) {
	if s.DeadLetterTopic == "" {
		return nil, &RefusedError{fmt.Sprintf("the connector %s has no dead letter topic; set %s", s.Name, pipeline.DeadLetterTopicKey)}
	}
	return browse.Log{Client: s.deadLetters, Subscription: source.Subscription{Topics: []string{s.DeadLetterTopic}, Hidden: s.hidden}}, nil
}

// deadLetterReader returns a client of the cluster that dead letters go to. It logs in as the
// connector's consumer where that is in the same cluster, as a producer may not be allowed to read.
func (c compiled) deadLetterReader(clientID string) *kafkaclient.Lazy {
	if c.producer.Brokers() == c.consumer.Brokers() {
		return c.consumer.Reader(clientID)
	}
	return kafkaclient.Lazily(func() (*kafkaclient.Client, error) { return kafkaclient.Open(c.producer, clientID, nil) })
}
