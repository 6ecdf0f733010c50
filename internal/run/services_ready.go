//go:build linux

package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/limit"
	"github.com/airlock-action/airlock/internal/run/sandbox"
)

const (
	readyDeadline = 2 * time.Minute
	readyInterval = 50 * time.Millisecond
)

func (e *entry) awaitService(ctx context.Context, s *service) error {
	waiting, release := context.WithTimeout(ctx, readyDeadline)
	defer release()
	var failure string
	reached := e.watch.During(func() {
		for failure == "" && !s.ready(waiting) {
			select {
			case <-s.ended:
				failure = fmt.Sprintf("ended with exit status %d before it was ready; a service must stay in the foreground", s.status)
			case <-waiting.Done():
				failure = fmt.Sprintf("was not ready on port %d after %s", s.Port, readyDeadline)
			case <-time.After(readyInterval):
			}
		}
	})
	if failure == "" || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	s.stop()
	if spent, ok := errors.AsType[limit.ReachedError](s.err); ok {
		reached = []string{string(spent)}
	}
	if len(reached) > 0 {
		e.note("The service %s was not ready on port %d. %sIts log ends: %s", s.Name, s.Port, s.unready, &s.printed)
		return e.limitHit(reached[0], "the service "+s.Name)
	}
	return ending(parcel.StepFailed, "the service %s %s. %sIts log ends: %s", s.Name, failure, s.unready, &s.printed)
}

// ready needs the port too: while it sets itself up, PostgreSQL's image answers only on a Unix socket.
func (s *service) ready(ctx context.Context) bool {
	conn, err := s.dial(ctx)
	if err != nil || conn.Close() != nil {
		return false
	}
	if s.Ready == "" {
		return true
	}
	var printed lastWords
	status, err := s.chamber.box.Run(ctx, sandbox.Command{Program: sandbox.Program{Script: s.Ready}, Stdout: &printed})
	if err == nil {
		s.unready = fmt.Sprintf("The port was open, but `ready` ended with exit status %d: %s\n", status, &printed)
	} else {
		s.unready = cmp.Or(s.unready, "The port was open, but `ready` did not end. ")
	}
	return err == nil && status == 0
}

// lastWords keeps the end of what is written to it.
type lastWords []byte

const lastWordsBytes = 400

func (l *lastWords) Write(p []byte) (int, error) {
	*l = append(*l, p[max(len(p)-lastWordsBytes, 0):]...)
	*l = (*l)[max(len(*l)-lastWordsBytes, 0):]
	return len(p), nil
}

// String leaves out a word that was cut, since the search for credentials would not know half of one.
func (l *lastWords) String() string {
	text := string(*l)
	if len(text) == lastWordsBytes {
		text = "…" + strings.TrimLeftFunc(text, func(r rune) bool { return !unicode.IsSpace(r) })
	}
	return cmp.Or(strings.TrimSpace(text), "(nothing)")
}
