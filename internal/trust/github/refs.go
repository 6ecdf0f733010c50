package github

import (
	"context"
	"fmt"
	"net/http"

	gh "github.com/google/go-github/v66/github"
)

// refsUnder returns the object of each ref whose name starts with the prefix.
func (r Repo) refsUnder(ctx context.Context, prefix string) (map[string]string, error) {
	refs, _, err := r.api.Git.ListMatchingRefs(ctx, r.Owner, r.Name, &gh.ReferenceListOptions{Ref: prefix})
	objects := map[string]string{}
	for _, ref := range refs {
		objects[ref.GetRef()] = ref.GetObject().GetSHA()
	}
	return objects, explain(err, "list "+prefix, "contents: read")
}

// createRef fails if the ref exists.
func (r Repo) createRef(ctx context.Context, name, commit string) error {
	_, _, err := r.api.Git.CreateRef(ctx, r.Owner, r.Name, &gh.Reference{Ref: &name, Object: &gh.GitObject{SHA: &commit}})
	return explain(err, "create "+name, "contents: write")
}

// swapRef moves a ref only if it is still where it was seen. The REST API
// can only force it, which would lose a commit that was pushed meanwhile.
func (g *Gate) swapRef(ctx context.Context, name, before, after string) error {
	request := struct {
		Query     string            `json:"query"`
		Variables map[string]string `json:"variables"`
	}{
		Query: `mutation($repository: ID!, $name: GitRefname!, $before: GitObjectID!, $after: GitObjectID!) {
  updateRefs(input: {repositoryId: $repository, refUpdates: [{name: $name, beforeOid: $before, afterOid: $after, force: true}]}) { clientMutationId }
}`,
		Variables: map[string]string{"repository": g.NodeID, "name": name, "before": before, "after": after},
	}
	// This is /graphql beside github.com's API, and /api/graphql beside a server's /api/v3/.
	answer, _, err := call[struct{ Errors []gh.Error }](ctx, g.Client, http.MethodPost, "../graphql", request)
	if err == nil && len(answer.Errors) > 0 {
		err = fmt.Errorf("%s", answer.Errors[0].Message)
	}
	return explain(err, "move "+name, "contents: write")
}
