// Package fault tells refusal, misuse and failure apart, so that each gets its exit status.
package fault

import (
	"errors"
	"fmt"
)

// Status is a process exit status.
type Status int

// The statuses that Airlock itself gives.
const (
	Good    Status = 0
	Refused Status = 1
	Misuse  Status = 2
	Failure Status = 3
)

// Error is a cause, the status that it leads to and, where one is known, its fix.
type Error struct {
	Status Status
	Err    error
	Fix    string
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// WithFix adds the line that tells the user what to do.
func (e *Error) WithFix(format string, args ...any) *Error {
	return &Error{Status: e.Status, Err: e.Err, Fix: fmt.Sprintf(format, args...)}
}

// Refusef reports that Airlock worked and the answer is no.
func Refusef(format string, args ...any) *Error {
	return &Error{Status: Refused, Err: fmt.Errorf(format, args...)}
}

// Misusef reports bad usage or a bad config.
func Misusef(format string, args ...any) *Error {
	return &Error{Status: Misuse, Err: fmt.Errorf(format, args...)}
}

// Failf reports that Airlock or the machine failed. Any plain error means the same.
func Failf(format string, args ...any) *Error {
	return &Error{Status: Failure, Err: fmt.Errorf(format, args...)}
}

// Classify returns the status and the fix that an error carries.
func Classify(err error) (status Status, fix string) {
	if err == nil {
		return Good, ""
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Status, known.Fix
	}
	return Failure, ""
}
