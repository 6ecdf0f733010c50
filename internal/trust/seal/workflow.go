package seal

import (
	"crypto/x509"
	"encoding/asn1"
	"slices"
	"strings"
	"time"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"

	"github.com/airlock-action/airlock/gate"
)

// environmentOID is Fulcio's deployment environment, which sigstore-go does not expose.
const environmentOID = "1.3.6.1.4.1.57264.1.23"

// verifyWorkflow checks a keyless bundle, and returns its signer and the time that an authority witnessed.
func (t Trust) verifyWorkflow(signed *bundle.Bundle, signers []gate.Signer) (string, time.Time, error) {
	content, err := signed.VerificationContent()
	if err != nil || content.Certificate() == nil {
		return "", time.Time{}, invalid("bundle", "the bundle has neither a key nor a certificate")
	}
	identity, err := t.identify(content.Certificate(), signers)
	if err != nil {
		return "", time.Time{}, err
	}
	trusted, err := trustedRoot(t.Sigstore)
	if err != nil {
		return "", time.Time{}, err
	}
	verifier, err := verify.NewVerifier(trusted, demands(trusted)...)
	if err != nil {
		return "", time.Time{}, err
	}
	result, err := verifier.Verify(signed, verify.NewPolicy(verify.WithoutArtifactUnsafe(), verify.WithCertificateIdentity(identity)))
	if err != nil {
		return "", time.Time{}, invalid("signature", "its signature does not hold under the trust root: %.300q", err.Error())
	}
	first := slices.MinFunc(result.VerifiedTimestamps, func(a, b verify.TimestampVerificationResult) int { return a.Timestamp.Compare(b.Timestamp) })
	return identity.SubjectAlternativeName.SubjectAlternativeName, first.Timestamp, nil
}

// demands asks for every kind of proof that the instance can give.
func demands(trusted *root.TrustedRoot) []verify.VerifierOption {
	options := []verify.VerifierOption{verify.WithObserverTimestamps(1)}
	if len(trusted.RekorLogs()) > 0 {
		options = append(options, verify.WithTransparencyLog(1))
	}
	if len(trusted.CTLogs()) > 0 {
		options = append(options, verify.WithSignedCertificateTimestamps(1))
	}
	return options
}

// identify pins issuer, repository id, branch and workflow. Names of repositories change hands; ids do not.
func (t Trust) identify(cert *x509.Certificate, signers []gate.Signer) (none verify.CertificateIdentity, err error) {
	found, err := certificate.SummarizeCertificate(cert)
	if err != nil {
		return none, invalid("bundle", "its certificate cannot be read: %.200q", err.Error())
	}
	ref := "refs/heads/" + t.DefaultBranch
	switch {
	case t.Sigstore.Issuer == "" || found.Issuer != t.Sigstore.Issuer:
		return none, invalid("issuer", "its signer's issuer is %.200q, and the policy trusts %q", found.Issuer, t.Sigstore.Issuer)
	case t.RepositoryID == "" || found.SourceRepositoryIdentifier != t.RepositoryID:
		return none, invalid("repository", "it was signed in the repository %.200q with the id %.50q, and this one's id is %q", found.SourceRepositoryURI, found.SourceRepositoryIdentifier, t.RepositoryID)
	case found.SourceRepositoryRef != ref:
		return none, invalid("branch", "it was signed on %.200q, and only %q counts", found.SourceRepositoryRef, ref)
	}
	var wanted []string
	for _, signer := range signers {
		if signer.Workflow == "" {
			continue
		}
		name := found.SourceRepositoryURI + "/" + signer.Workflow + "@" + ref
		if found.SubjectAlternativeName == name && (signer.Environment == "" || strings.EqualFold(signer.Environment, environmentOf(cert))) {
			return verify.NewShortCertificateIdentity(t.Sigstore.Issuer, "", name, "")
		}
		wanted = append(wanted, strings.TrimSuffix(signer.Workflow+" in "+signer.Environment, " in "))
	}
	return none, invalid("workflow", "it was signed by %.300q (environment %.100q), and the policy trusts the workflows %q", found.SubjectAlternativeName, environmentOf(cert), wanted)
}

func environmentOf(cert *x509.Certificate) (name string) {
	for _, extension := range cert.Extensions {
		if extension.Id.String() == environmentOID {
			if _, err := asn1.Unmarshal(extension.Value, &name); err != nil {
				return ""
			}
		}
	}
	return name
}
