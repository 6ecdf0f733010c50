package fakehub

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"

	gh "github.com/google/go-github/v66/github"

	"github.com/airlock-action/airlock/internal/testkit"
)

// Artifact is one upload of a run.
type Artifact struct {
	ID, Run int64
	Name    string
	Zip     []byte
	Expired bool
	// FromFork marks the upload of a fork's pull request.
	FromFork bool
	digest   [sha256.Size]byte
}

// Review is one person's review of a run's deployment.
type Review struct{ Environment, Login, State, Comment string }

// Upload stores files as an artifact, in place of any that the run has of that name.
func (r *Repo) Upload(run int64, name string, files map[string][]byte) *Artifact {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for path, content := range files {
		member, err := writer.Create(path)
		testkit.Must(r.hub.t, err)
		_, _ = member.Write(content)
	}
	testkit.Must(r.hub.t, writer.Close())
	artifact := &Artifact{ID: r.hub.nextID(), Run: run, Name: name, Zip: archive.Bytes(), digest: sha256.Sum256(archive.Bytes())}
	r.Artifacts = append(slices.DeleteFunc(r.Artifacts, func(a *Artifact) bool { return a.Run == run && a.Name == name }), artifact)
	return artifact
}

// serveUpload takes a form of files from the stand-in for actions/upload-artifact.
func (h *Hub) serveUpload(w http.ResponseWriter, request *http.Request) {
	form, err := request.MultipartReader()
	files := map[string][]byte{}
	for err == nil {
		part, next := form.NextPart()
		if err = next; err == nil {
			files[part.FileName()], err = io.ReadAll(part)
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	fmt.Fprint(w, h.find(request.PathValue("repo")).Upload((&exchange{Request: request}).number("run"), request.PathValue("name"), files).ID)
}

func listArtifacts(x *exchange) answer {
	type view struct {
		gh.Artifact
		Digest string `json:"digest"`
	}
	list := struct {
		Total     int    `json:"total_count"`
		Artifacts []view `json:"artifacts"`
	}{}
	found := newestFirst(x.repo.Artifacts, func(a *Artifact) bool {
		return x.matches("name", a.Name) && (x.PathValue("run_id") == "" || x.number("run_id") == a.Run)
	})
	for _, a := range page(x, found) {
		run := &gh.ArtifactWorkflowRun{ID: &a.Run, RepositoryID: &x.repo.ID, HeadRepositoryID: &x.repo.ID}
		if a.FromFork {
			run.HeadRepositoryID = new(int64(1))
		}
		artifact := gh.Artifact{ID: &a.ID, Name: &a.Name, Expired: &a.Expired, SizeInBytes: new(int64(len(a.Zip))), WorkflowRun: run}
		list.Artifacts = append(list.Artifacts, view{artifact, fmt.Sprintf("sha256:%x", a.digest)})
	}
	list.Total = len(found)
	return answer{http.StatusOK, list}
}

func downloadArtifact(x *exchange) answer {
	for _, a := range x.repo.Artifacts {
		if a.ID == x.number("artifact_id") && !a.Expired {
			x.header.Set("Location", fmt.Sprintf("%s/%d", x.hub.storage, a.ID))
			return answer{status: http.StatusFound}
		}
	}
	return refuse(http.StatusGone, "Artifact has expired")
}

// serveStorage is the other host that downloads are sent to. No token may reach it.
func (h *Hub) serveStorage(w http.ResponseWriter, request *http.Request) {
	if request.Header.Get("Authorization") != "" {
		h.t.Errorf("the token was sent to the storage host")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range h.repos {
		for _, a := range r.Artifacts {
			if request.URL.Path == fmt.Sprintf("/%d", a.ID) {
				_, _ = w.Write(a.Zip)
			}
		}
	}
}

func getEnvironment(x *exchange) answer {
	reviewers, found := x.repo.Environments[x.PathValue("environment_name")]
	if !found {
		return notFound()
	}
	rule := &gh.ProtectionRule{Type: new("wait_timer")}
	for _, login := range reviewers {
		rule.Type = new("required_reviewers")
		rule.Reviewers = append(rule.Reviewers, &gh.RequiredReviewer{Type: new("User"), Reviewer: account(login)})
	}
	rule.ID, rule.NodeID = new(int64(1)), new("PR_1")
	return answer{http.StatusOK, gh.Environment{Name: new(x.PathValue("environment_name")), ProtectionRules: []*gh.ProtectionRule{rule}}}
}

func listReviews(x *exchange) answer {
	type view struct {
		State        string           `json:"state"`
		Comment      string           `json:"comment"`
		User         *gh.User         `json:"user"`
		Environments []gh.Environment `json:"environments"`
	}
	views := []view{}
	for _, review := range x.repo.Reviews[x.number("run_id")] {
		views = append(views, view{review.State, review.Comment, account(review.Login), []gh.Environment{{Name: &review.Environment}}})
	}
	return answer{http.StatusOK, views}
}

func dispatch(x *exchange) answer {
	request := decode[gh.CreateWorkflowDispatchEventRequest](x)
	workflow, err := x.repo.git("", "cat-file", "blob", "main:.github/workflows/"+x.PathValue("workflow_id"))
	if err != nil {
		return notFound()
	}
	if !bytes.Contains([]byte(workflow), []byte("workflow_dispatch")) {
		return answer{http.StatusUnprocessableEntity, json.RawMessage(`{"message": "Workflow does not have 'workflow_dispatch' trigger"}`)}
	}
	x.repo.Dispatches = append(x.repo.Dispatches, request)
	return answer{status: http.StatusNoContent}
}
