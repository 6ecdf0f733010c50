package seal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/home"
)

// Purpose names one of a machine's two keys.
type Purpose string

// The sealing key signs seals; the reviewer key signs approvals, rejections and receipts.
const (
	Sealing  Purpose = "seal"
	Reviewer Purpose = "reviewer"
)

const keysDir = "keys"

// LocalKey returns one of this machine's keys, and makes it on first use.
// Of several processes that make it at once, all get the first one's.
func LocalKey(purpose Purpose) (*Key, error) {
	dir, err := home.Make(keysDir)
	if err != nil {
		return nil, err
	}
	stem := filepath.Join(dir, string(purpose))
	key, err := readKey(stem + ".key")
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	pem, err := GenerateKey()
	if err != nil {
		return nil, err
	}
	if err := home.Create(stem+".key", pem); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("cannot store the new %s key: %w", purpose, err)
	}
	if key, err = readKey(stem + ".key"); err != nil {
		return nil, err
	}
	return key, home.Replace(stem+".pub", []byte(key.Public()), 0o644)
}

// Bundle implements Signer with this machine's key, which is not made until something is signed.
func (p Purpose) Bundle(ctx context.Context, statement []byte) ([]byte, error) {
	key, err := LocalKey(p)
	if err != nil {
		return nil, err
	}
	return key.Bundle(ctx, statement)
}

// WithLocalKeys returns the trust with this machine's keys added, those that exist.
func (t Trust) WithLocalKeys() (Trust, error) {
	sealing, err := localSigner(Sealing)
	if err != nil {
		return Trust{}, err
	}
	reviewer, err := localSigner(Reviewer)
	t.Signers = gate.Signers{Seal: append(t.Signers.ForSeal(), sealing...), Receipt: append(t.Signers.ForReceipt(), reviewer...)}
	return t, err
}

func localSigner(purpose Purpose) ([]gate.Signer, error) {
	dir, err := home.Dir()
	if err != nil {
		return nil, err
	}
	key, err := readKey(filepath.Join(dir, keysDir, string(purpose)+".key"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return []gate.Signer{{Key: key.Public()}}, nil
}

func readKey(path string) (*Key, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key, err := ParseKey(pem, os.Getenv(PasswordVariable))
	if err != nil {
		return nil, fault.Failf("%s: %w", path, err).WithFix("restore the file, or move it away to get a new key; what the old key signed will no longer verify")
	}
	return key, nil
}
