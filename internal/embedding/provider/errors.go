package provider

// These errors tell package caller that a smaller request may succeed. Any other error of
// a provider is transient, unless it is marked with another class.

// A RejectedError means that the request was invalid. Its size, one of its texts or a wrong
// setting may be the cause.
type RejectedError struct {
	Err error
	// TooLong is set if the response blames the length of the input.
	TooLong bool
}

func (e RejectedError) Error() string { return e.Err.Error() }
func (e RejectedError) Unwrap() error { return e.Err }

// A QuotaError means that the request alone has more tokens than the quota allows in a
// minute, so waiting does not help.
type QuotaError struct {
	Err error
	// Fraction is the part of the request that would fit the quota.
	Fraction float64
}

func (e QuotaError) Error() string { return e.Err.Error() }
func (e QuotaError) Unwrap() error { return e.Err }

// A ServerError is an internal error of the service, which one of the texts may have triggered.
type ServerError struct{ Err error }

func (e ServerError) Error() string { return e.Err.Error() }
func (e ServerError) Unwrap() error { return e.Err }
