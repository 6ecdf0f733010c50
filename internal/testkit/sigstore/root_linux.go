package sigstore

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"time"

	"github.com/sigstore/rekor-tiles/v2/pkg/note"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/airlock-action/airlock/internal/testkit"
)

// anchors are the public halves of the servers' keys.
type anchors struct {
	root, ca  *x509.Certificate
	ct, rekor crypto.PublicKey
}

func (s *Stack) writeKeys() anchors {
	rootKey, ca, ct := s.newKey(), s.newKey(), s.newKey()
	rekorPublic, rekor, err := ed25519.GenerateKey(nil)
	testkit.Must(s.t, err)
	top := s.certify("Test root", nil, rootKey, rootKey)
	// gh knows an instance by the issuer of its intermediate certificate.
	issuing := s.certify("Test CA", top, rootKey, ca)
	s.write("ca.pem", s.must(cryptoutils.MarshalCertificatesToPEM([]*x509.Certificate{issuing, top})))
	s.write("ca.key", s.must(cryptoutils.MarshalPrivateKeyToPEM(ca)))
	s.write("ct.key", pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: s.must(x509.MarshalECPrivateKey(ct))}))
	s.write("ct.pub", s.must(cryptoutils.MarshalPublicKeyToPEM(ct.Public())))
	s.write("rekor.key", s.must(cryptoutils.MarshalPrivateKeyToPEM(rekor)))
	return anchors{root: top, ca: issuing, ct: ct.Public(), rekor: rekorPublic}
}

func (s *Stack) certify(name string, parent *x509.Certificate, parentKey, key *ecdsa.PrivateKey) *x509.Certificate {
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: name, Organization: []string{"sigstore.dev"}},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
	}
	certificate, err := x509.ParseCertificate(s.must(x509.CreateCertificate(rand.Reader, template, cmp.Or(parent, template), key.Public(), parentKey)))
	testkit.Must(s.t, err)
	return certificate
}

func (s *Stack) newKey() *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Must(s.t, err)
	return key
}

func (s *Stack) must(content []byte, err error) []byte {
	s.t.Helper()
	testkit.Must(s.t, err)
	return content
}

func (s *Stack) trustedRoot(keys anchors, timestampChain []byte) []byte {
	since := time.Now().Add(-time.Hour)
	chain, err := cryptoutils.UnmarshalCertificatesFromPEM(timestampChain)
	testkit.Must(s.t, err)
	last := len(chain) - 1
	ctID := sha256.Sum256(s.must(x509.MarshalPKIXPublicKey(keys.ct)))
	_, rekorID, err := note.KeyHash(logOrigin, keys.rekor)
	testkit.Must(s.t, err)
	log := func(url string, id []byte, key crypto.PublicKey) map[string]*root.TransparencyLog {
		return map[string]*root.TransparencyLog{hex.EncodeToString(id): {BaseURL: url, ID: id, PublicKey: key, HashFunc: crypto.SHA256, ValidityPeriodStart: since}}
	}
	trusted, err := root.NewTrustedRoot(root.TrustedRootMediaType01,
		[]root.CertificateAuthority{&root.FulcioCertificateAuthority{URI: fulcioURL, Root: keys.root, Intermediates: []*x509.Certificate{keys.ca}, ValidityPeriodStart: since}},
		log(ctURL, ctID[:], keys.ct),
		[]root.TimestampingAuthority{&root.SigstoreTimestampingAuthority{URI: timestampURL, Leaf: chain[0], Intermediates: chain[1:last], Root: chain[last], ValidityPeriodStart: since}},
		log(rekorURL, rekorID, keys.rekor))
	testkit.Must(s.t, err)
	return append(s.must(trusted.MarshalJSON()), '\n')
}
