package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/config/secrets"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/task"
	"vecsink/sources/kafka"
)

// A Session is a config's plugins, open for a request.
type Session struct {
	*task.Session
	// NoStore says why a session from [Worker.Try] has a stand-in for its store, if it does.
	NoStore error

	compiled       compiled
	inserted       secrets.Redactor
	hidden         []string
	clients        []*kafkaclient.Client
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
	for _, client := range s.clients {
		client.Close()
	}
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

// open returns a client that is closed with the session.
func (s *Session) open(options kafkaclient.Options, tune func(*sarama.Config)) (*kafkaclient.Client, error) {
	client, err := kafkaclient.Open(options, "connector-inspector-"+s.Name, tune)
	if err == nil {
		s.clients = append(s.clients, client)
	}
	return client, err
}

// BrowseTopics returns a reader with the settings of the connector's consumer.
func (s *Session) BrowseTopics() (kafka.Browser, error) {
	if s.Source != task.KafkaSource {
		return kafka.Browser{}, &RefusedError{fmt.Sprintf("only Kafka topics can be read back, and the connector %s reads %s", s.Name, s.Source)}
	}
	return s.browseAsConsumer()
}

func (s *Session) browseAsConsumer() (kafka.Browser, error) {
	client, err := s.open(s.compiled.consumer.Options, s.compiled.readAsConsumer)
	return kafka.Browser{Client: client, Hidden: s.hidden}, err
}

// BrowseDeadLetters returns a reader for the cluster that dead letters go to. It logs in as
// the connector's consumer where that is in the same cluster, as a producer may not read.
func (s *Session) BrowseDeadLetters() (kafka.Browser, error) {
	if s.DeadLetterTopic == "" {
		return kafka.Browser{}, &RefusedError{fmt.Sprintf("the connector %s has no dead letter topic; set %s", s.Name, task.DeadLetterTopicKey)}
	}
	if s.compiled.producer.Brokers() == s.compiled.consumer.Brokers() {
		return s.browseAsConsumer()
	}
	client, err := s.open(s.compiled.producer, nil)
	return kafka.Browser{Client: client, Hidden: s.hidden}, err
}

// Group returns the connector's consumer group.
func (s *Session) Group() (kafka.Group, error) {
	client, err := s.open(s.compiled.groupAdmin, nil)
	return kafka.Group{Client: client, Name: s.compiled.consumer.Group(s.Name)}, err
}
