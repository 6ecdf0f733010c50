//go:build linux

package image

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/airlock-action/airlock/internal/fault"
)

const (
	// tagLifetime is how long a pulled tag is used before the registry is asked again.
	tagLifetime = time.Hour
	// answerTimeout is how long a registry may take to say what a reference means.
	answerTimeout = time.Minute
)

func (s store) fromRegistry(ctx context.Context, written string) (Image, error) {
	ref, err := name.ParseReference(written)
	// A policy's pattern for images must not be left by way of a parent.
	if err == nil && slices.Contains(strings.Split(ref.Context().RepositoryStr(), "/"), "..") {
		err = errors.New(`a name cannot hold ".."`)
	}
	if err != nil {
		return Image{}, fault.Misusef("%w", err).WithFix("write `host`, a reference such as `node:22`, or `oci:PATH`")
	}
	known, checked, found := s.recall(ref.Name())
	if _, pinned := ref.(name.Digest); found && (pinned || time.Since(checked).Abs() < tagLifetime) {
		return known, nil
	}
	img, err := s.pull(ctx, ref)
	if err == nil {
		return img, s.remember(ref.Name(), img.Digest)
	}
	if silent, ok := errors.AsType[*unreachableError](err); ok && found && ctx.Err() == nil {
		note := fmt.Sprintf("%s is as it was on %s, since its registry did not answer: %v", written, checked.UTC().Format(time.DateOnly), silent.error)
		s.progress(note)
		known.Notes = []string{note}
		return known, nil
	}
	return Image{}, err
}

func (s store) pull(ctx context.Context, ref name.Reference) (Image, error) {
	s.progress("pulling " + ref.String())
	login, err := authn.Resolve(ctx, authn.DefaultKeychain, ref.Context())
	if err != nil {
		return Image{}, fault.Failf("cannot read your Docker login for %s: %w", ref.Context().RegistryStr(), err).
			WithFix("install the credential helper that Docker's config.json names, or mend that file")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := time.AfterFunc(answerTimeout, func() { cancel(fmt.Errorf("no answer in %s", answerTimeout)) })
	source, err := remote.Image(ref, remote.WithContext(ctx), remote.WithPlatform(platform()),
		remote.WithAuth(login), remote.WithTransport(encrypted{remote.DefaultTransport}), remote.WithUserAgent("airlock"))
	patience.Stop()
	if err != nil {
		return Image{}, explain(err, ref.Context().RegistryStr())
	}
	return s.add(ctx, source)
}

// encrypted refuses plain HTTP beyond this machine. The registry client would
// fall back to it for a private address, and send the login along.
type encrypted struct{ next http.RoundTripper }

func (e encrypted) RoundTrip(request *http.Request) (*http.Response, error) {
	host := request.URL.Hostname()
	if request.URL.Scheme != "https" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, errors.New("only a registry on this machine may do without TLS")
	}
	return e.next.RoundTrip(request)
}

// unreachableError means that the registry said neither yes nor no.
type unreachableError struct{ error }

func (e *unreachableError) Unwrap() error { return e.error }

func explain(err error, registry string) error {
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		// The body is the registry's own text, so only the status is repeated.
		status := fmt.Sprintf("%d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
		switch answer.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			return fault.Misusef("%s refused the pull (%s)", registry, status).WithFix("check the name, and log in with `docker login %s`", registry)
		case http.StatusNotFound:
			return fault.Misusef("%s has no such image (%s)", registry, status).WithFix("check the name and the tag")
		}
		err = fmt.Errorf("%s answered %s", registry, status)
	}
	return fault.Failf("%w", &unreachableError{err}).WithFix("check that this machine reaches %s, and that the image exists for %s", registry, platform())
}
