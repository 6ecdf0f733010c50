package seal

import (
	"context"
	"fmt"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/sign"
	"github.com/sigstore/sigstore-go/pkg/tuf"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/home"
)

const (
	serviceTimeout = 60 * time.Second
	serviceRetries = 3
)

// Keyless signs as a workflow, with a certificate that Fulcio issues for the job's token.
type Keyless struct {
	Sigstore gate.Sigstore
	// PublicRepository must be true for the public instance to be used, unless the policy asks for it.
	PublicRepository bool
	// Token returns the job's OIDC token for the audience "sigstore".
	Token func(context.Context) (string, error)
}

// Bundle implements Signer.
func (k Keyless) Bundle(ctx context.Context, statement []byte) ([]byte, error) {
	config, err := k.services()
	if err != nil {
		return nil, err
	}
	options := config.options()
	if options.TrustedRoot, err = trustedRoot(k.Sigstore); err != nil {
		return nil, err
	}
	token, err := k.Token(ctx)
	if err != nil {
		return nil, err
	}
	options.Context, options.CertificateProviderOptions = ctx, &sign.CertificateProviderOptions{IDToken: token}
	pair, err := sign.NewEphemeralKeypair(nil)
	if err != nil {
		return nil, err
	}
	bundle, err := bundleOf(statement, pair, options)
	if err != nil {
		return nil, fmt.Errorf("keyless signing through %s: %w", config.fulcio.URL, err)
	}
	return bundle, nil
}

// services are the servers of one Sigstore instance. A private one may have no log.
type services struct {
	fulcio, timestamp, rekor root.Service
}

func (k Keyless) services() (services, error) {
	s := k.Sigstore
	if s.Fulcio != "" {
		return services{root.Service{URL: s.Fulcio}, root.Service{URL: s.Timestamp}, root.Service{URL: s.Rekor, MajorAPIVersion: 2}}, nil
	}
	if !k.PublicRepository && !s.PublicLog {
		return services{}, fault.Misusef("keyless signing would publish this private repository's name in Sigstore's public log").
			WithFix("sign with a key (the signing-key input), or set sigstore.fulcio or sigstore.public-log in %s", gate.PolicyPath)
	}
	return publicServices()
}

func publicServices() (found services, err error) {
	options, err := publicRepository()
	if err != nil {
		return found, err
	}
	config, err := root.FetchSigningConfigWithOptions(options)
	if err != nil {
		return found, fmt.Errorf("cannot fetch the public Sigstore's addresses: %w", err)
	}
	now := time.Now()
	if found.fulcio, err = root.SelectService(config.FulcioCertificateAuthorityURLs(), sign.FulcioAPIVersions, now); err != nil {
		return found, err
	}
	if found.timestamp, err = root.SelectService(config.TimestampAuthorityURLs(), sign.TimestampAuthorityAPIVersions, now); err != nil {
		return found, err
	}
	found.rekor, err = root.SelectService(config.RekorLogURLs(), sign.RekorAPIVersions, now)
	return found, err
}

func (s services) options() sign.BundleOptions {
	options := sign.BundleOptions{
		CertificateProvider: sign.NewFulcio(&sign.FulcioOptions{BaseURL: s.fulcio.URL, Timeout: serviceTimeout, Retries: serviceRetries}),
		TimestampAuthorities: []*sign.TimestampAuthority{
			sign.NewTimestampAuthority(&sign.TimestampAuthorityOptions{URL: s.timestamp.URL, Timeout: serviceTimeout, Retries: serviceRetries}),
		},
	}
	if s.rekor.URL != "" {
		log := sign.NewRekor(&sign.RekorOptions{BaseURL: s.rekor.URL, Version: s.rekor.MajorAPIVersion, Timeout: serviceTimeout, Retries: serviceRetries})
		options.TransparencyLogs = []sign.Transparency{log}
	}
	return options
}

// trustedRoot returns the pinned root with no call to anybody, or else the public instance's.
func trustedRoot(s gate.Sigstore) (*root.TrustedRoot, error) {
	if s.TrustedRoot != "" {
		pinned, err := root.NewTrustedRootFromJSON(s.Root)
		if err != nil {
			return nil, fault.Misusef("%s is not a Sigstore trust root: %w", s.TrustedRoot, err).WithFix("write one with `cosign trusted-root create`")
		}
		return pinned, nil
	}
	options, err := publicRepository()
	if err != nil {
		return nil, err
	}
	public, err := root.FetchTrustedRootWithOptions(options)
	if err != nil {
		return nil, fault.Failf("cannot fetch the public Sigstore's trust root: %w", err).WithFix("to verify offline, pin one with sigstore.trusted-root in %s", gate.PolicyPath)
	}
	return public, nil
}

// publicRepository is Sigstore's update repository, whose own root key is built into the library.
func publicRepository() (*tuf.Options, error) {
	cache, err := home.Make("sigstore")
	return tuf.DefaultOptions().WithCachePath(cache).WithCacheValidity(1), err
}
