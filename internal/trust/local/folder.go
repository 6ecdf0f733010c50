package local

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/parcel"
)

const (
	folderPrefix = "folder:"
	// foldersDir, under the user's state, holds the path that each folder id was made from.
	foldersDir = "folders"
)

func folderID(path string) string {
	sum := sha256.Sum256([]byte(path))
	return fmt.Sprintf("%s%x", folderPrefix, sum[:16])
}

// Remember notes where a repository with no origin is, so that its parcels can
// follow it if it moves. A user with no state folder loses only that, so it cannot fail.
func (r Repository) Remember() {
	if r.ID != r.FolderID {
		return
	}
	if dir, err := home.Make(foldersDir); err == nil {
		_ = home.Replace(filepath.Join(dir, strings.TrimPrefix(r.ID, folderPrefix)), []byte(r.CommonDir), 0o600)
	}
}

// wasAt reports whether the parcel's folder is this one, or is gone and this one has its base.
// A copy beside the original is another repository.
func (r Repository) wasAt(ctx context.Context, origin parcel.Origin) bool {
	name, isFolder := strings.CutPrefix(origin.RepositoryID, folderPrefix)
	if !isFolder || origin.RepositoryID == r.FolderID {
		return isFolder
	}
	dir, err := home.Dir()
	if err != nil {
		return false
	}
	path, err := fs.ReadFile(os.DirFS(dir), foldersDir+"/"+name)
	if err != nil || folderID(string(path)) != origin.RepositoryID {
		return false
	}
	_, err = os.Lstat(string(path))
	return errors.Is(err, fs.ErrNotExist) && r.Git().Stream(ctx, nil, nil, "cat-file", "-e", origin.Base) == nil
}
