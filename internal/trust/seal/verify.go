package seal

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
)

// Trust is whose signatures count for one repository. The zero value trusts nobody.
type Trust struct {
	Signers  gate.Signers
	Sigstore gate.Sigstore
	// RepositoryID and DefaultBranch pin keyless signers.
	RepositoryID, DefaultBranch string
}

// TrustOf returns the trust that a policy gives.
func TrustOf(policy gate.Policy, repositoryID, defaultBranch string) Trust {
	return Trust{Signers: policy.Signers, Sigstore: policy.Sigstore, RepositoryID: repositoryID, DefaultBranch: defaultBranch}
}

// Verified is a statement whose signature a trusted signer made. The caller
// still has to compare its binding with the repository and the commit at hand.
type Verified struct {
	Statement
	// Signer names the key or the workflow.
	Signer string
}

// InvalidError says why a bundle does not count. Class is a failure class of docs/formats.md.
type InvalidError struct {
	Class, Detail string
}

func (e *InvalidError) Error() string { return e.Detail }

func invalid(class, format string, args ...any) error {
	return fault.Refusef("%w", &InvalidError{Class: class, Detail: fmt.Sprintf(format, args...)})
}

// Verify checks that the bundle is a statement of one of these kinds, about the
// parcel with this digest, by a signer whom the trust lists for that kind.
// A bundle that does not count gives a refusal that wraps *InvalidError.
func (t Trust) Verify(encoded []byte, digest string, kinds ...Kind) (Verified, error) {
	signed, statement, err := decode(encoded)
	if err != nil {
		return Verified{}, err
	}
	if !slices.Contains(kinds, statement.Kind) {
		return Verified{}, invalid("kind", "the statement is of type %.100q, and %s is needed", statement.Kind, kinds)
	}
	signers := t.Signers.ForReceipt()
	if statement.Kind == KindSeal {
		signers = t.Signers.ForSeal()
	}
	verified := Verified{Statement: statement}
	if signed.GetVerificationMaterial().GetPublicKey() != nil {
		verified.Signer, err = verifyKey(signed, signers)
	} else {
		verified.Signer, verified.Signed, err = t.verifyWorkflow(signed, signers)
	}
	if err != nil {
		return Verified{}, err
	}
	if statement.Digest != digest {
		return Verified{}, invalid("digest", "it was signed for the digest %.64s, and the parcel's is %s: the parcel was changed or replaced", statement.Digest, digest)
	}
	return verified, nil
}

func decode(encoded []byte) (*bundle.Bundle, Statement, error) {
	if len(encoded) > MaxBundleSize {
		return nil, Statement{}, invalid("bundle", "the bundle is larger than %d bytes", MaxBundleSize)
	}
	var signed bundle.Bundle
	if err := signed.UnmarshalJSON(encoded); err != nil {
		return nil, Statement{}, invalid("bundle", "it is not a Sigstore bundle: %.200q", err.Error())
	}
	var s inToto
	envelope := signed.GetDsseEnvelope()
	if envelope.GetPayloadType() != payloadType || json.Unmarshal(envelope.GetPayload(), &s) != nil || s.Type != statementType || len(s.Subject) != 1 {
		return nil, Statement{}, invalid("bundle", "the bundle does not hold an in-toto statement about one parcel")
	}
	return &signed, Statement{Kind: s.PredicateType, Digest: s.Subject[0].Digest["sha256"], Predicate: s.Predicate}, nil
}

// verifyKey tries each listed key: the bundle's hint is not signed, so it decides nothing.
func verifyKey(signed *bundle.Bundle, signers []gate.Signer) (name string, err error) {
	for _, signer := range signers {
		if signer.Key == "" {
			continue
		}
		verifier, name, err := keyVerifier(signer.Key)
		if err != nil {
			return "", fault.Misusef("cannot use a trusted public key: %w", err)
		}
		// Verify compares the subject itself, to say both digests.
		if _, err := verifier.Verify(signed, verify.NewPolicy(verify.WithoutArtifactUnsafe(), verify.WithKey())); err == nil {
			return name, nil
		}
	}
	return "", invalid("signer", "it was signed by an unknown key, or changed after signing")
}

func keyVerifier(pem string) (*verify.Verifier, string, error) {
	public, err := cryptoutils.UnmarshalPEMToPublicKey([]byte(pem))
	if err != nil {
		return nil, "", err
	}
	sum, err := fingerprint(public)
	if err != nil {
		return nil, "", err
	}
	material := root.NewTrustedPublicKeyMaterial(func(string) (root.TimeConstrainedVerifier, error) {
		loaded, err := signature.LoadDefaultVerifier(public)
		return root.NewExpiringKey(loaded, time.Time{}, time.Time{}), err
	})
	verifier, err := verify.NewVerifier(material, verify.WithNoObserverTimestamps())
	return verifier, keyName(sum), err
}
