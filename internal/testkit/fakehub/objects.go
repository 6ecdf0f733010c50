package fakehub

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v66/github"
)

func invalid(err error) answer { return refuse(http.StatusUnprocessableEntity, "%v", err) }

func createBlob(x *exchange) answer {
	blob := decode[gh.Blob](x)
	content := []byte(blob.GetContent())
	if blob.GetEncoding() == "base64" {
		content, _ = base64.StdEncoding.DecodeString(blob.GetContent())
	}
	id, err := x.repo.git(string(content), "hash-object", "-w", "--stdin")
	if err != nil {
		return invalid(err)
	}
	return answer{http.StatusCreated, gh.Blob{SHA: &id}}
}

func createTree(x *exchange) answer {
	request := decode[struct {
		Base    string          `json:"base_tree"`
		Entries []*gh.TreeEntry `json:"tree"`
	}](x)
	if x.caller.login == Bot && slices.ContainsFunc(request.Entries, func(e *gh.TreeEntry) bool { return strings.HasPrefix(e.GetPath(), ".github/workflows/") }) {
		return forbidden()
	}
	dir := x.hub.t.TempDir()
	if err := x.repo.storeInline(dir, request.Entries); err != nil {
		return invalid(err)
	}
	var changes strings.Builder
	for _, entry := range request.Entries {
		if entry.SHA == nil {
			entry.Mode, entry.SHA = new("0"), new(strings.Repeat("0", 40))
		}
		fmt.Fprintf(&changes, "%s %s\t%s\x00", entry.GetMode(), entry.GetSHA(), entry.GetPath())
	}
	index := x.repo.runner().With("GIT_INDEX_FILE=" + filepath.Join(dir, "index"))
	if request.Base != "" {
		if kind, _ := x.repo.git("", "cat-file", "-t", request.Base); kind != "tree" || index.Stream(x.Context(), nil, nil, "read-tree", request.Base) != nil {
			return refuse(http.StatusUnprocessableEntity, "base_tree is not a valid tree oid")
		}
	}
	if err := index.Stream(x.Context(), strings.NewReader(changes.String()), nil, "update-index", "-z", "--index-info"); err != nil {
		return invalid(err)
	}
	id, err := index.Text(x.Context(), "write-tree")
	if err != nil || len(request.Entries) == 0 {
		return refuse(http.StatusUnprocessableEntity, "Invalid tree info")
	}
	return answer{http.StatusCreated, gh.Tree{SHA: &id}}
}

// storeInline turns each entry's content into a blob.
func (r *Repo) storeInline(dir string, entries []*gh.TreeEntry) error {
	inline := slices.DeleteFunc(slices.Clone(entries), func(e *gh.TreeEntry) bool { return e.Content == nil })
	var paths strings.Builder
	for i, entry := range inline {
		path := filepath.Join(dir, strconv.Itoa(i))
		if err := os.WriteFile(path, []byte(*entry.Content), 0o600); err != nil {
			return err
		}
		paths.WriteString(path + "\n")
	}
	ids, err := r.git(paths.String(), "hash-object", "-w", "--no-filters", "--stdin-paths")
	for i, id := range strings.Fields(ids) {
		inline[i].SHA = &id
	}
	return err
}

func createCommit(x *exchange) answer {
	request := decode[struct {
		Message, Tree string
		Parents       []string
	}](x)
	args := []string{"commit-tree", request.Tree}
	for _, parent := range request.Parents {
		args = append(args, "-p", parent)
	}
	// As on GitHub, the same request made twice gives two commits.
	date := fmt.Sprintf("GIT_AUTHOR_DATE=%d +0000", 1_700_000_000+x.hub.nextID())
	out, err := x.repo.runner().With(date, "GIT_AUTHOR_NAME="+x.caller.login, "GIT_AUTHOR_EMAIL=noreply@github.test").
		Output(x.Context(), strings.NewReader(request.Message), args...)
	if err != nil {
		return invalid(err)
	}
	return answer{http.StatusCreated, gh.Commit{SHA: new(strings.TrimSpace(string(out))), Tree: &gh.Tree{SHA: &request.Tree}, Message: &request.Message}}
}

func getContents(x *exchange) answer {
	if x.repo.Dir == "" {
		return notFound()
	}
	content, err := x.repo.runner().Output(x.Context(), nil, "cat-file", "blob", x.URL.Query().Get("ref")+":"+x.PathValue("path"))
	if err != nil {
		return notFound()
	}
	return answer{http.StatusOK, gh.RepositoryContent{Type: new("file"), Encoding: new("base64"), Content: new(base64.StdEncoding.EncodeToString(content))}}
}

// compare takes a commit's author name for its account.
func compare(x *exchange) answer {
	base, head, _ := strings.Cut(x.PathValue("basehead"), "...")
	common, err := x.repo.git("", "merge-base", base, head)
	if err != nil {
		return notFound()
	}
	commits := []*gh.RepositoryCommit{}
	log := x.repo.Git("log", "-z", "--reverse", "--format=%H%n%T%n%P%n%an%n%cn%n%B", base+".."+head)
	for record := range strings.FieldsFuncSeq(log, func(r rune) bool { return r == 0 }) {
		field := strings.SplitN(record, "\n", 6)
		commit := &gh.RepositoryCommit{
			SHA: &field[0], Author: account(field[3]), Committer: account(field[4]),
			Commit: &gh.Commit{Tree: &gh.Tree{SHA: &field[1]}, Message: new(strings.TrimSpace(field[5]))},
		}
		for parent := range strings.FieldsSeq(field[2]) {
			commit.Parents = append(commit.Parents, &gh.Commit{SHA: &parent})
		}
		commits = append(commits, commit)
	}
	result := gh.CommitsComparison{MergeBaseCommit: &gh.RepositoryCommit{SHA: &common}, TotalCommits: new(len(commits)), Commits: commits[max(len(commits)-250, 0):]}
	for name := range strings.Lines(x.repo.Git("diff", "--name-only", common, head)) {
		result.Files = append(result.Files, &gh.CommitFile{Filename: new(strings.TrimSpace(name))})
	}
	result.Files = result.Files[:min(len(result.Files), 300)]
	if len(x.URL.Query()) > 0 {
		result.Commits = page(x, commits)
	}
	return answer{http.StatusOK, result}
}
