package local

import (
	"context"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/airlock-action/airlock/internal/home"
)

const turnPause = 20 * time.Millisecond

// TakeTurn waits until no other release or rejection of this user's is under way. Two patches of
// a run that store their receipts at once would refuse each other for good. Where there can be
// no lock the caller goes on, since that refusal is safe.
func TakeTurn(ctx context.Context) (done func()) {
	dir, err := home.Make(approvalsDir)
	if err != nil {
		return func() {}
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	_, _ = lock.TryLockContext(ctx, turnPause)
	return func() { _ = lock.Unlock() }
}
