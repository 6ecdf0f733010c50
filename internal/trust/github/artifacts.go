package github

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/trust/seal"
	"github.com/airlock-action/airlock/internal/trust/store"
)

const (
	// A run has at most 256 entries, each with a parcel and a seal.
	maxArtifactFiles = 512
	maxArtifactBytes = 4 << 30
	downloadTimeout  = 30 * time.Minute
)

// Artifact is an upload. Any job of its run may have replaced it, so its name is only a hint.
type Artifact struct {
	ID      int64
	Name    string
	Digest  string
	Expired bool
	Run     gh.ArtifactWorkflowRun `json:"workflow_run"`
}

// RunArtifacts yields the uploads of one run.
func (r Repo) RunArtifacts(ctx context.Context, run string) iter.Seq2[Artifact, error] {
	return r.artifacts(ctx, r.path("actions/runs/%s/artifacts", url.PathEscape(run)))
}

// Artifacts yields the repository's uploads of that name, or all of them, newest first.
func (r Repo) Artifacts(ctx context.Context, name string) iter.Seq2[Artifact, error] {
	if name == "" {
		return r.artifacts(ctx, r.path("actions/artifacts"))
	}
	return r.artifacts(ctx, r.path("actions/artifacts?name=%s", url.QueryEscape(name)))
}

func (r Repo) artifacts(ctx context.Context, path string) iter.Seq2[Artifact, error] {
	return pages(func(page gh.ListOptions) ([]Artifact, *gh.Response, error) {
		list, response, err := get[struct{ Artifacts []Artifact }](ctx, r.Client, paged(path, page))
		return list.Artifacts, response, explain(err, "list artifacts", "actions: read")
	})
}

// Download puts an artifact's parcels and seals in a new folder under dir, and returns the parcels' paths.
// The archive is hostile: it chooses no name and no kind of file, and its size is capped.
func (r Repo) Download(ctx context.Context, artifact Artifact, dir string) (parcels []string, err error) {
	if dir, err = os.MkdirTemp(dir, "artifact-"); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "artifact.zip")
	defer os.Remove(path)
	if err := r.fetchZip(ctx, artifact, path); err != nil {
		return nil, err
	}
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, fault.Refusef("the artifact %q is not a zip archive: %w", artifact.Name, err)
	}
	defer archive.Close()
	if len(archive.File) > maxArtifactFiles {
		return nil, fault.Refusef("the artifact %q has more than %d files", artifact.Name, maxArtifactFiles)
	}
	room := uint64(maxArtifactBytes)
	for _, member := range archive.File {
		stem, isSeal := strings.CutSuffix(member.Name, seal.Suffix)
		if !strings.HasSuffix(stem, store.Extension) {
			continue
		}
		// The zip reader holds each member to the size that it declares.
		if member.UncompressedSize64 > room {
			return nil, fault.Refusef("the artifact %q unpacks to more than 4 GiB", artifact.Name)
		}
		room -= member.UncompressedSize64
		target := filepath.Join(dir, fmt.Sprintf("%x%s", sha256.Sum256([]byte(stem)), store.Extension))
		if isSeal {
			target += seal.Suffix
		} else {
			parcels = append(parcels, target)
		}
		if err := unzip(member, target); err != nil {
			return nil, fault.Refusef("cannot unpack %q from the artifact %q: %w", member.Name, artifact.Name, err)
		}
	}
	return parcels, nil
}

func (r Repo) fetchZip(ctx context.Context, artifact Artifact, path string) error {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	request, err := r.api.NewRequest(http.MethodGet, r.path("actions/artifacts/%d/zip", artifact.ID), nil)
	if err != nil {
		return err
	}
	response, err := r.api.BareDo(ctx, request)
	if status(err) == http.StatusGone {
		return fault.Refusef("the artifact %q has expired", artifact.Name).WithFix("run the task again")
	}
	if err != nil {
		return explain(withoutQuery(err), "download an artifact", "actions: read")
	}
	defer response.Body.Close()
	sum := sha256.New()
	if err := save(path, io.TeeReader(io.LimitReader(response.Body, maxArtifactBytes), sum)); err != nil {
		return err
	}
	if digest := fmt.Sprintf("sha256:%x", sum.Sum(nil)); artifact.Digest != "" && artifact.Digest != digest {
		return fault.Refusef("the artifact %q is over 4 GiB, or is not what was uploaded: its digest is %s, not %s", artifact.Name, digest, artifact.Digest)
	}
	return nil
}

// withoutQuery keeps the storage host's signed address out of logs and comments.
func withoutQuery(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		failed.URL, _, _ = strings.Cut(failed.URL, "?")
	}
	if refusal, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		refusal.Response.Request.URL.RawQuery = ""
	}
	return err
}

func unzip(member *zip.File, path string) error {
	content, err := member.Open()
	if err != nil {
		return err
	}
	return errors.Join(save(path, content), content.Close())
}

func save(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
