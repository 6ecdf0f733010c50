package seal_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/parcels"
	"github.com/airlock-action/airlock/internal/testkit/sigstore"
	"github.com/airlock-action/airlock/internal/trust/pack"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

func sealedBy(t *testing.T, signer seal.Signer) (packed pack.Packed, bundle []byte) {
	t.Helper()
	packed = parcels.Pack(t, parcels.Input(t, testkit.NewRepo(t, nil), "echo x >a"))
	subject := seal.Subject{Path: packed.Path, Digest: packed.Digest, Manifest: packed.Manifest}
	testkit.Must(t, seal.Run(t.Context(), signer, packed.Manifest.Entries, []seal.Subject{subject}))
	bundle, err := seal.ReadFile(packed.Path + seal.Suffix)
	testkit.Must(t, err)
	return packed, bundle
}

func cosignVerify(t *testing.T, path string, kind seal.Kind, flags ...string) testkit.Outcome {
	t.Helper()
	args := slices.Concat([]string{"verify-blob-attestation", "--bundle", path + seal.Suffix, "--type", string(kind)}, flags, []string{path})
	return testkit.Run(t, sigstore.Command(t, "cosign", args...))
}

func TestKeylessSealWithTheRealSigstore(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	stack := sigstore.Start(t)
	as := func(issuer *sigstore.Issuer, job sigstore.Job) seal.Keyless {
		return seal.Keyless{Sigstore: stack.Config(), Token: func(context.Context) (string, error) { return issuer.Token(job), nil }}
	}
	job := sigstore.Job{Repository: "octo/app", RepositoryID: "42", Workflow: gate.SealWorkflow, Ref: "refs/heads/main"}
	trust := seal.Trust{Sigstore: stack.Config(), RepositoryID: "42", DefaultBranch: "main"}
	identity := "https://github.com/octo/app/" + gate.SealWorkflow + "@refs/heads/main"
	packed, bundle := sealedBy(t, as(stack.Issuer, job))

	t.Run("Airlock verifies it", func(t *testing.T) {
		verified, err := trust.Verify(bundle, packed.Digest, seal.KindSeal)
		if err != nil || verified.Signer != identity || verified.Binding != seal.Bind(packed.Manifest) || verified.Signed.IsZero() {
			t.Fatalf("got %+v, %v", verified, err)
		}
	})
	t.Run("cosign verifies it", func(t *testing.T) {
		flags := []string{"--trusted-root", stack.RootFile, "--use-signed-timestamps", "--certificate-oidc-issuer", stack.Issuer.URL, "--certificate-identity", identity}
		cosignVerify(t, packed.Path, seal.KindSeal, flags...).Expect(0, "Verified OK")
		cosignVerify(t, packed.Path, seal.KindReceipt, flags...).Expect(1)
	})
	t.Run("every other signer is refused", func(t *testing.T) {
		other := func(change func(*sigstore.Job)) []byte {
			changed := job
			change(&changed)
			return sign(t, as(stack.Issuer, changed), seal.KindSeal, packed.Digest)
		}
		unlogged := as(stack.Issuer, job)
		unlogged.Sigstore.Rekor = ""
		for name, c := range map[string]struct {
			bundle []byte
			as     seal.Kind
			class  string
		}{
			"another repository of the same name": {other(func(j *sigstore.Job) { j.RepositoryID = "43" }), seal.KindSeal, "repository"},
			"another branch":                      {other(func(j *sigstore.Job) { j.Ref = "refs/heads/topic" }), seal.KindSeal, "branch"},
			"a tag named as the branch":           {other(func(j *sigstore.Job) { j.Ref = "refs/tags/main" }), seal.KindSeal, "branch"},
			"another workflow":                    {other(func(j *sigstore.Job) { j.Workflow = gate.ReceiptWorkflow }), seal.KindSeal, "workflow"},
			"another issuer":                      {sign(t, as(stack.Stranger, job), seal.KindSeal, packed.Digest), seal.KindSeal, "issuer"},
			"another predicate type":              {sign(t, as(stack.Issuer, job), "https://slsa.dev/provenance/v1", packed.Digest), seal.KindSeal, "kind"},
			"a seal as a receipt":                 {bundle, seal.KindReceipt, "kind"},
			"a receipt by the sealing workflow":   {sign(t, as(stack.Issuer, job), seal.KindReceipt, packed.Digest), seal.KindReceipt, "workflow"},
			"an altered statement":                {alter(t, bundle, `"attempt":1`, `"attempt":2`), seal.KindSeal, "signature"},
			"no entry in the log":                 {sign(t, unlogged, seal.KindSeal, packed.Digest), seal.KindSeal, "signature"},
		} {
			if _, err := trust.Verify(c.bundle, packed.Digest, c.as); classOf(t, err) != c.class {
				t.Errorf("%s: got %v, want the class %q", name, err, c.class)
			}
		}
	})
	t.Run("a receipt can be tied to an environment", func(t *testing.T) {
		trust.Signers.Receipt = []gate.Signer{{Workflow: gate.ReceiptWorkflow, Environment: "release"}}
		for environment, class := range map[string]string{"release": "", "staging": "workflow", "": "workflow"} {
			job.Workflow, job.Environment = gate.ReceiptWorkflow, environment
			if _, err := trust.Verify(sign(t, as(stack.Issuer, job), seal.KindReceipt, digest), digest, seal.KindReceipt); classOf(t, err) != class {
				t.Errorf("in the environment %q: got %v, want the class %q", environment, err, class)
			}
		}
	})
}

func TestKeysWorkWithStockCosign(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	generate := sigstore.Command(t, "cosign", "generate-key-pair")
	generate.Env = append(generate.Env, seal.PasswordVariable+"=made-up")
	testkit.Run(t, generate).Expect(0)
	pem, err := os.ReadFile(filepath.Join(generate.Dir, "cosign.key"))
	testkit.Must(t, err)
	if _, err := seal.ParseKey(pem, "wrong"); err == nil {
		t.Fatal("the key opens with a wrong password")
	}
	cosigns, err := seal.ParseKey(pem, "made-up")
	testkit.Must(t, err)
	own := newKey(t)
	files := map[string]string{"own.pub": own.Public(), "root.json": `{"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"}`}
	for name, content := range files {
		testkit.Must(t, os.WriteFile(filepath.Join(generate.Dir, name), []byte(content), 0o644))
	}
	with := func(public string) []string {
		return []string{"--key", filepath.Join(generate.Dir, public), "--insecure-ignore-tlog", "--trusted-root", filepath.Join(generate.Dir, "root.json")}
	}
	packed, _ := sealedBy(t, cosigns)
	cosignVerify(t, packed.Path, seal.KindSeal, with("cosign.pub")...).Expect(0, "Verified OK")
	packed, _ = sealedBy(t, own)
	cosignVerify(t, packed.Path, seal.KindSeal, with("own.pub")...).Expect(0, "Verified OK")
	cosignVerify(t, packed.Path, seal.KindSeal, with("cosign.pub")...).Expect(1)
}
