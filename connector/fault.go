package connector

import (
	"errors"
	"fmt"
	"slices"
)

// A Fault is what is wrong with one key.
type Fault struct {
	Key     string
	Message string
}

func (f *Fault) Error() string { return f.Key + ": " + f.Message }

// Faultf returns a [Fault] for the key.
func Faultf(key, format string, args ...any) error {
	return &Fault{Key: key, Message: fmt.Sprintf(format, args...)}
}

// FaultsOf lists the distinct errors that are joined in err, which may be nil. One that is no [Fault]
// becomes a fault of key.
func FaultsOf(err error, key string) []*Fault {
	if err == nil {
		return nil
	}
	joined, isJoined := err.(interface{ Unwrap() []error })
	if !isJoined {
		if own, ok := errors.AsType[*Fault](err); ok {
			return []*Fault{{Key: own.Key, Message: own.Message}}
		}
		return []*Fault{{Key: key, Message: err.Error()}}
	}
	var faults []*Fault
	for _, inner := range joined.Unwrap() {
		for _, fault := range FaultsOf(inner, key) {
			if !slices.ContainsFunc(faults, func(f *Fault) bool { return *f == *fault }) {
				faults = append(faults, fault)
			}
		}
	}
	return faults
}
