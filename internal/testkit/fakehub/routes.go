package fakehub

import (
	"net/http"
	"slices"
	"strings"
)

// route is one operation of the description, and the permission that it takes.
type route struct {
	call       string
	permission string
	handle     func(*exchange) answer
}

func routes() []route {
	const repo = "/repos/{owner}/{repo}"
	return []route{
		{"GET /apps/{app_slug}", "", getApp},
		{"GET /orgs/{org}/repos", "", listRepos},
		{"GET /orgs/{org}/rulesets", "administration: write", listRulesets},
		{"POST /orgs/{org}/rulesets", "administration: write", createRuleset},
		{"GET /orgs/{org}/rulesets/{ruleset_id}", "administration: write", getRuleset},
		{"PUT /orgs/{org}/rulesets/{ruleset_id}", "administration: write", updateRuleset},
		{"GET " + repo, "", getRepo},
		{"GET " + repo + "/rulesets", "", listRulesets},
		{"POST " + repo + "/rulesets", "administration: write", createRuleset},
		{"GET " + repo + "/rulesets/{ruleset_id}", "", getRuleset},
		{"PUT " + repo + "/rulesets/{ruleset_id}", "administration: write", updateRuleset},
		{"GET " + repo + "/rules/branches/{branch}", "", branchRules},
		{"GET " + repo + "/branches/{branch}", "contents: read", getBranch},
		{"GET " + repo + "/collaborators/{username}/permission", "", getPermission},
		{"GET " + repo + "/contents/{path}", "contents: read", getContents},
		{"GET " + repo + "/compare/{basehead}", "contents: read", compare},
		{"GET " + repo + "/git/ref/{ref}", "contents: read", getRef},
		{"GET " + repo + "/git/matching-refs/{ref}", "contents: read", matchingRefs},
		{"POST " + repo + "/git/refs", "contents: write", createRef},
		{"POST " + repo + "/git/blobs", "contents: write", createBlob},
		{"POST " + repo + "/git/trees", "contents: write", createTree},
		{"POST " + repo + "/git/commits", "contents: write", createCommit},
		{"GET " + repo + "/pulls", "pull-requests: read", listPulls},
		{"POST " + repo + "/pulls", "pull-requests: write", createPull},
		{"GET " + repo + "/pulls/{pull_number}", "pull-requests: read", getPull},
		{"PATCH " + repo + "/pulls/{pull_number}", "pull-requests: write", updatePull},
		{"GET " + repo + "/issues", "issues: read", listIssues},
		{"POST " + repo + "/issues", "issues: write", createIssue},
		{"GET " + repo + "/issues/{issue_number}/comments", "", listComments},
		{"POST " + repo + "/issues/{issue_number}/comments", "", createComment},
		{"PATCH " + repo + "/issues/comments/{comment_id}", "", updateComment},
		{"POST " + repo + "/statuses/{sha}", "statuses: write", createStatus},
		{"GET " + repo + "/environments/{environment_name}", "actions: read", getEnvironment},
		{"GET " + repo + "/actions/artifacts", "actions: read", listArtifacts},
		{"GET " + repo + "/actions/artifacts/{artifact_id}/{archive_format}", "actions: read", downloadArtifact},
		{"GET " + repo + "/actions/runs/{run_id}/artifacts", "actions: read", listArtifacts},
		{"GET " + repo + "/actions/runs/{run_id}/approvals", "actions: read", listReviews},
		{"POST " + repo + "/actions/workflows/{workflow_id}/dispatches", "actions: write", dispatch},
	}
}

func (r route) split() (method, template string) {
	method, template, _ = strings.Cut(r.call, " ")
	return method, template
}

func (r route) pattern() string {
	method, template := r.split()
	return method + " " + prefix + strings.NewReplacer("{ref}", "{ref...}", "{path}", "{path...}").Replace(template)
}

func (r route) authorised(x *exchange) answer {
	switch {
	case x.PathValue("repo") != "" && (x.repo == nil || x.repo.Private && x.caller.login == ""):
		return notFound()
	case !x.caller.may(r.permission):
		return forbidden()
	}
	return r.handle(x)
}

func forbidden() answer {
	return refuse(http.StatusForbidden, "Resource not accessible by integration")
}

func (t *token) may(permission string) bool {
	return permission == "" || len(t.permissions) == 0 || slices.Contains(t.permissions, permission) ||
		slices.Contains(t.permissions, strings.Replace(permission, "read", "write", 1))
}
