package fakehub

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v66/github"
)

// Refs returns the whole names of the refs that start with a prefix.
func (r *Repo) Refs(prefix string) (names []string) {
	for _, ref := range r.refs(prefix) {
		names = append(names, ref.GetRef())
	}
	return names
}

func (r *Repo) refs(prefix string) []*gh.Reference {
	refs := []*gh.Reference{}
	out, _ := r.git("", "for-each-ref", "--format=%(refname) %(objectname) %(objecttype)")
	for line := range strings.Lines(out) {
		if field := strings.Fields(line); strings.HasPrefix(field[0], prefix) {
			refs = append(refs, &gh.Reference{Ref: &field[0], Object: &gh.GitObject{SHA: &field[1], Type: &field[2]}})
		}
	}
	return refs
}

func (r *Repo) ref(name string) *gh.Reference {
	if refs := r.refs(name); len(refs) > 0 && refs[0].GetRef() == name {
		return refs[0]
	}
	return nil
}

func getRef(x *exchange) answer {
	if ref := x.repo.ref("refs/" + x.PathValue("ref")); ref != nil {
		return answer{http.StatusOK, ref}
	}
	return notFound()
}

func matchingRefs(x *exchange) answer {
	return answer{http.StatusOK, x.repo.refs("refs/" + x.PathValue("ref"))}
}

func createRef(x *exchange) answer {
	request := decode[struct{ Ref, SHA string }](x)
	if _, err := x.repo.git("", "update-ref", request.Ref, request.SHA, ""); err != nil {
		return refuse(http.StatusUnprocessableEntity, "Reference already exists")
	}
	return answer{http.StatusCreated, x.repo.ref(request.Ref)}
}

// serveGraphQL knows the one mutation that Airlock needs, as the REST API cannot compare and swap a ref.
func (h *Hub) serveGraphQL(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	h.mu.Lock()
	defer h.mu.Unlock()
	x := &exchange{Request: request, hub: h, body: body, header: w.Header()}
	result := h.withFaults("POST /graphql", x, func() answer { return updateRefs(x) })
	w.WriteHeader(result.status)
	_ = json.NewEncoder(w).Encode(result.body)
}

func updateRefs(x *exchange) answer {
	request := decode[struct {
		Query     string
		Variables struct{ Repository, Name, Before, After string }
	}](x)
	const update = "updateRefs(input: {repositoryId: $repository, refUpdates: [{name: $name, beforeOid: $before, afterOid: $after, force: true}]})"
	v := request.Variables
	repo := x.hub.find(strings.TrimPrefix(v.Repository, "R_"))
	if !strings.Contains(request.Query, update) || repo == nil || !x.caller.may("contents: write") {
		return answer{http.StatusOK, json.RawMessage(`{"errors": [{"message": "Resource not accessible by integration"}]}`)}
	}
	if _, err := repo.git("", "update-ref", v.Name, v.After, v.Before); err != nil {
		return answer{http.StatusOK, json.RawMessage(`{"errors": [{"message": "the ref does not point to beforeOid"}]}`)}
	}
	return answer{http.StatusOK, json.RawMessage(`{"data": {"updateRefs": {"clientMutationId": null}}}`)}
}

func createStatus(x *exchange) answer {
	x.repo.Statuses[x.PathValue("sha")] = decode[gh.RepoStatus](x)
	return answer{http.StatusCreated, x.repo.Statuses[x.PathValue("sha")]}
}
