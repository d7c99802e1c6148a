package pipeline

import (
	"time"

	"vecsink/connector"
)

// DeliverySettings holds the values of the keys that package delivery acts on. [KeyGroups] documents them.
type DeliverySettings struct {
	Lanes                 int
	BatchSize, BatchBytes int
	InFlightBytes         int

	WriteTimeout time.Duration
	// Grace is the time that writes get to finish once the task must give up its partitions.
	Grace time.Duration
	// LateWindow is how long a store may take to apply a late write, or 0 for the source's default.
	LateWindow time.Duration

	// RetryInterval is the fixed time between retries. If it is nil, the time grows to MaxRetryDelay.
	RetryInterval *time.Duration
	MaxRetryDelay time.Duration
	// MaxRetries has the limit under [ConnectionRetriesKey] and [TimeoutRetriesKey], if the user has set it.
	MaxRetries map[string]int

	LogEveryBadRecord bool
	LogRecordContents bool
	DeadLetterHeaders bool

	// IsSlow reports whether a document takes so long to write that other objects should not wait for it.
	// It is nil if none does.
	IsSlow func(*connector.Document) bool
}

func deliverySettings(config connector.Config) DeliverySettings {
	s := DeliverySettings{
		Lanes:             config.Int(poolSizeKey),
		BatchSize:         config.Int(batchSizeKey),
		BatchBytes:        config.Int(batchBytesKey),
		InFlightBytes:     config.Int(inFlightBytesKey),
		WriteTimeout:      config.Duration(writeTimeoutKey),
		Grace:             config.Duration(awaitTerminationKey),
		LateWindow:        config.Duration(lateWindowKey),
		MaxRetryDelay:     config.Duration(retryDelayMaxKey),
		MaxRetries:        map[string]int{},
		LogEveryBadRecord: config.Bool(logEnableKey),
		LogRecordContents: config.Bool(logMessagesKey),
		DeadLetterHeaders: config.Bool(contextHeadersKey),
	}
	if config.Has(retryIntervalKey) {
		s.RetryInterval = new(config.Duration(retryIntervalKey))
	}
	for _, key := range []string{ConnectionRetriesKey, TimeoutRetriesKey} {
		if config.Has(key) {
			s.MaxRetries[key] = config.Int(key)
		}
	}
	return s
}

// PassesLostRecords reports whether a task goes on after a gap in a partition.
func (plan *Plan) PassesLostRecords() bool { return plan.config.String(LostRecordsKey) == "continue" }
