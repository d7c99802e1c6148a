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
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
)

// A Session is a config's plugins, open for a request.
type Session struct {
	*pipeline.Session
	// NoStore says why a session from [Worker.Try] has a stand-in for its store, if it does.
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
func (w *Worker) Open(ctx context.Context, config map[string]string, dryRun bool) (*Session, error) {
	s, err := w.newSession(config, dryRun)
	if err != nil {
		return nil, err
	}
	if !dryRun {
		_, guard, err := w.guard(ctx, s.compiled, s.compiled.plan.Host.Log)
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

func (w *Worker) newSession(config map[string]string, dryRun bool) (*Session, error) {
	c := w.compile(config)
	if err := c.Err(); err != nil {
		return nil, err
	}
	log := w.Loggers.Named("vecsink.task", c.redactor.Redact).With("connector", c.plan.Name)
	c.complete(w.clusterID, log).DryRun = dryRun
	var inserted []string
	finder := secrets.NewFinder(c.Keys)
	for key, fetched := range w.resolve(config).Fetched {
		if !finder.IsPassword(key) {
			inserted = append(inserted, fetched...)
		}
	}
	s := &Session{compiled: c, inserted: secrets.NewRedactor(inserted), hidden: w.Config.stateTopics()}
	s.source = c.source.Client("connector-inspector-" + c.plan.Name)
	s.deadLetters = c.deadLetterReader("connector-inspector-" + c.plan.Name)
	s.disconnectRows = c.connectRows(c.plan.Name)
	return s, nil
}

// Open is [Worker.Open] for the connector's stored config.
func (v View) Open(ctx context.Context, dryRun bool) (*Session, error) {
	return v.w.Open(ctx, v.c.Config, dryRun)
}

// Try is Open for a dry run that goes on without the store if that does not answer.
// It works on a worker that is not running, too.
func (w *Worker) Try(ctx context.Context, config map[string]string) (*Session, error) {
	const patience = 15 * time.Second
	within, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s, noStore := w.Open(within, config, true)
	if noStore == nil {
		return s, nil
	}
	s, err := w.newSession(config, true)
	if err != nil {
		return nil, err
	}
	within, cancel = context.WithTimeout(ctx, patience)
	defer cancel()
	s.Session, s.NoStore = s.compiled.plan.OpenWithoutStore(within), noStore
	return s, nil
}

// Try is [Worker.Try] for the connector's stored config.
func (v View) Try(ctx context.Context) (*Session, error) { return v.w.Try(ctx, v.c.Config) }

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
