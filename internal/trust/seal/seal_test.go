package seal_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

var digest = strings.Repeat("ab", 32)

func newKey(t *testing.T) *seal.Key {
	t.Helper()
	pem, err := seal.GenerateKey()
	testkit.Must(t, err)
	key, err := seal.ParseKey(pem, "")
	testkit.Must(t, err)
	return key
}

func sign(t *testing.T, signer seal.Signer, kind seal.Kind, digest string) []byte {
	t.Helper()
	bundle, err := seal.Statement{Kind: kind, Digest: digest, Predicate: seal.Predicate{Signed: time.Now()}}.Sign(t.Context(), signer)
	testkit.Must(t, err)
	return bundle
}

// classOf gives "" for no error.
func classOf(t *testing.T, err error) string {
	t.Helper()
	if invalid, ok := errors.AsType[*seal.InvalidError](err); ok {
		return invalid.Class
	}
	testkit.Must(t, err)
	return ""
}

// alter changes the signed statement and leaves the signature.
func alter(t *testing.T, bundle []byte, from, to string) []byte {
	t.Helper()
	var parts struct{ DsseEnvelope struct{ Payload []byte } }
	testkit.Must(t, json.Unmarshal(bundle, &parts))
	payload, encode := parts.DsseEnvelope.Payload, base64.StdEncoding.AppendEncode
	return bytes.Replace(bundle, encode(nil, payload), encode(nil, bytes.Replace(payload, []byte(from), []byte(to), 1)), 1)
}

func TestOnlyTheListedKeySignsEachKind(t *testing.T) {
	sealing, reviewer := newKey(t), newKey(t)
	trust := seal.Trust{Signers: gate.Signers{Seal: []gate.Signer{{Key: newKey(t).Public()}, {Key: sealing.Public()}}, Receipt: []gate.Signer{{Key: reviewer.Public()}}}}
	good := sign(t, sealing, seal.KindSeal, digest)
	for name, c := range map[string]struct {
		bundle []byte
		as     seal.Kind
		class  string
	}{
		"a seal":                       {good, seal.KindSeal, ""},
		"a receipt":                    {sign(t, reviewer, seal.KindReceipt, digest), seal.KindReceipt, ""},
		"a seal as a receipt":          {good, seal.KindReceipt, "kind"},
		"a rejection as a receipt":     {sign(t, reviewer, seal.KindRejection, digest), seal.KindReceipt, "kind"},
		"a receipt by the sealing key": {sign(t, sealing, seal.KindReceipt, digest), seal.KindReceipt, "signer"},
		"a seal by the reviewer key":   {sign(t, reviewer, seal.KindSeal, digest), seal.KindSeal, "signer"},
		"an unknown key":               {sign(t, newKey(t), seal.KindSeal, digest), seal.KindSeal, "signer"},
		"another parcel":               {sign(t, sealing, seal.KindSeal, strings.Repeat("0", 64)), seal.KindSeal, "digest"},
		"an altered statement":         {alter(t, good, `"base":""`, `"base":"1"`), seal.KindSeal, "signer"},
		"nothing":                      {nil, seal.KindSeal, "bundle"},
		"deep nesting":                 {bytes.Repeat([]byte(`{"a":`), 100_000), seal.KindSeal, "bundle"},
		"an oversized bundle":          {append(bytes.Repeat([]byte(" "), seal.MaxBundleSize), good...), seal.KindSeal, "bundle"},
	} {
		if _, err := trust.Verify(c.bundle, digest, c.as); classOf(t, err) != c.class {
			t.Errorf("%s: got %v, want the class %q", name, err, c.class)
		}
	}
	if _, err := (seal.Trust{}).Verify(good, digest, seal.KindSeal); err == nil {
		t.Error("the zero trust accepts a seal")
	}
}

func TestRunsThatStartTogetherShareOneKey(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	t.Setenv(home.Variable, dir)
	keys, errs := make([]*seal.Key, 8), make([]error, 8)
	var group sync.WaitGroup
	for i := range keys {
		group.Go(func() { keys[i], errs[i] = seal.LocalKey(seal.Sealing) })
	}
	group.Wait()
	testkit.Must(t, errors.Join(errs...))
	public, err := os.ReadFile(filepath.Join(dir, "keys", "seal.pub"))
	testkit.Must(t, err)
	for _, key := range keys {
		if key.Public() != string(public) {
			t.Fatal("the runs have different keys")
		}
	}
	if info, err := os.Stat(filepath.Join(dir, "keys", "seal.key")); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the private key: %v, %v", info, err)
	}
}

func TestPrivateRepositoryNeverReachesThePublicLog(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(home.Variable, dir)
	signer := seal.Keyless{Sigstore: gate.DefaultPolicy().Sigstore, Token: func(context.Context) (string, error) {
		t.Fatal("a token was asked for")
		return "", nil
	}}
	_, err := signer.Bundle(t.Context(), []byte("{}"))
	if cache, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), "private repository") || len(cache) > 0 {
		t.Fatalf("got %v, and the cache %v", err, cache)
	}
}

func TestOnlyParcelsOfOneRunAreSealedTogether(t *testing.T) {
	subject := func(run, entry, digest string) seal.Subject {
		return seal.Subject{Digest: digest, Manifest: parcel.Manifest{Origin: parcel.Origin{Run: run}, Entry: entry, Result: parcel.Passed}}
	}
	first := subject("1", "a", "aa")
	for want, second := range map[string]seal.Subject{"same run": subject("2", "b", "bb"), "no entry": subject("1", "c", "bb"), "two parcels": subject("1", "a", "bb")} {
		if _, err := seal.Entries([]string{"a", "b"}, []seal.Subject{first, second}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
