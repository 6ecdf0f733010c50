package seal

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"

	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"github.com/sigstore/sigstore-go/pkg/sign"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/airlock-action/airlock/internal/fault"
)

// PasswordVariable holds the password of an encrypted key, as it does for cosign.
const PasswordVariable = "COSIGN_PASSWORD"

// Key is a private key that signs with no call to any server.
type Key struct {
	pair keypair
}

// GenerateKey returns a new P-256 private key in PEM.
func GenerateKey() ([]byte, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	return cryptoutils.MarshalPrivateKeyToPEM(private)
}

// ParseKey reads a private key in PEM: plain, or encrypted as `cosign generate-key-pair` writes it.
func ParseKey(pem []byte, password string) (*Key, error) {
	pem = bytes.TrimSpace(bytes.TrimPrefix(pem, []byte("\ufeff")))
	private, err := cryptoutils.UnmarshalPEMToPrivateKey(pem, cryptoutils.StaticPasswordFunc([]byte(password)))
	if err != nil {
		return nil, fault.Misusef("cannot read the signing key: %w", err).WithFix("give a private key in PEM, and put the password of an encrypted one in %s", PasswordVariable)
	}
	signer, ok := private.(crypto.Signer)
	if !ok {
		return nil, fault.Misusef("the signing key is of a kind that cannot sign")
	}
	pair := keypair{Signer: signer}
	if pair.algorithm, err = signature.GetDefaultAlgorithmDetails(signer.Public()); err != nil {
		return nil, fault.Misusef("cannot use the signing key: %w", err).WithFix("make one with `cosign generate-key-pair`")
	}
	if pair.fingerprint, err = fingerprint(signer.Public()); err != nil {
		return nil, err
	}
	pair.public, err = cryptoutils.MarshalPublicKeyToPEM(signer.Public())
	return &Key{pair: pair}, err
}

// Public returns the public key in PEM, as a policy lists it.
func (k *Key) Public() string { return string(k.pair.public) }

// Bundle implements Signer.
func (k *Key) Bundle(ctx context.Context, statement []byte) ([]byte, error) {
	return bundleOf(statement, k.pair, sign.BundleOptions{Context: ctx})
}

func bundleOf(statement []byte, pair sign.Keypair, options sign.BundleOptions) ([]byte, error) {
	signed, err := sign.Bundle(&sign.DSSEData{Data: statement, PayloadType: payloadType}, pair, options)
	if err != nil {
		return nil, err
	}
	return protojson.Marshal(signed)
}

func fingerprint(public crypto.PublicKey) ([sha256.Size]byte, error) {
	der, err := x509.MarshalPKIXPublicKey(public)
	return sha256.Sum256(der), err
}

func keyName(fingerprint [sha256.Size]byte) string {
	return "key " + hex.EncodeToString(fingerprint[:16])
}

// keypair adapts a private key to sigstore-go, which only ships keys that it makes itself.
type keypair struct {
	crypto.Signer
	algorithm   signature.AlgorithmDetails
	fingerprint [sha256.Size]byte
	public      []byte
}

func (k keypair) GetHashAlgorithm() protocommon.HashAlgorithm { return k.algorithm.GetProtoHashType() }
func (k keypair) GetSigningAlgorithm() protocommon.PublicKeyDetails {
	return k.algorithm.GetSignatureAlgorithm()
}
func (k keypair) GetHint() []byte                  { return base64.StdEncoding.AppendEncode(nil, k.fingerprint[:]) }
func (k keypair) GetPublicKey() crypto.PublicKey   { return k.Public() }
func (k keypair) GetPublicKeyPem() (string, error) { return string(k.public), nil }

// GetKeyAlgorithm is asked only on the way to Fulcio, where a stored key never goes.
func (k keypair) GetKeyAlgorithm() string { return "" }

func (k keypair) SignData(_ context.Context, data []byte) (signed, digest []byte, err error) {
	digest, hash := data, k.algorithm.GetHashType()
	if hash != 0 {
		hasher := hash.New()
		hasher.Write(data)
		digest = hasher.Sum(nil)
	}
	signed, err = k.Sign(rand.Reader, digest, hash)
	return signed, digest, err
}
