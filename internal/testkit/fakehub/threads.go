package fakehub

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v66/github"
)

const maxBody = 65536

// Thread is an issue or, if it has a Head, a pull request.
type Thread struct {
	Number              int
	Title, Body, Author string
	Head, Base          string
	Label               string
	Closed              bool
	Comments            []*gh.IssueComment
	// tips outlive their branches, as on GitHub.
	tips map[string]string
}

// Open adds an issue or a pull request.
func (r *Repo) Open(thread Thread) *Thread {
	thread.Number, thread.tips = len(r.Threads)+1, map[string]string{}
	r.Threads = append(r.Threads, &thread)
	return &thread
}

// Pulls returns every pull request, newest first.
func (r *Repo) Pulls() []*Thread {
	return newestFirst(r.Threads, func(t *Thread) bool { return t.Head != "" })
}

// Say adds a comment.
func (r *Repo) Say(thread *Thread, login, body string) *gh.IssueComment {
	id := r.hub.nextID()
	comment := &gh.IssueComment{ID: &id, Body: &body, User: account(login), HTMLURL: new(fmt.Sprintf("%s/issues/%d#issuecomment-%d", r.URL(), thread.Number, id))}
	thread.Comments = append(thread.Comments, comment)
	return comment
}

// Last returns the newest comment's text, or "".
func (t *Thread) Last() string {
	if len(t.Comments) == 0 {
		return ""
	}
	return t.Comments[len(t.Comments)-1].GetBody()
}

func (t *Thread) state() *string {
	if t.Closed {
		return new("closed")
	}
	return new("open")
}

func (r *Repo) pullView(t *Thread) *gh.PullRequest {
	end := func(branch string) *gh.PullRequestBranch {
		t.tips[branch] = cmp.Or(r.ref("refs/heads/"+branch).GetObject().GetSHA(), t.tips[branch])
		return &gh.PullRequestBranch{Ref: &branch, SHA: new(t.tips[branch]), Repo: r.view()}
	}
	return &gh.PullRequest{
		Number: &t.Number, Title: &t.Title, Body: &t.Body, User: account(t.Author), State: t.state(),
		Head: end(t.Head), Base: end(t.Base), HTMLURL: new(fmt.Sprintf("%s/pull/%d", r.URL(), t.Number)),
	}
}

func (t *Thread) issueView() *gh.Issue {
	issue := &gh.Issue{Number: &t.Number, Title: &t.Title, Body: &t.Body, User: account(t.Author), State: t.state()}
	if t.Head != "" {
		issue.PullRequestLinks = &gh.PullRequestLinks{URL: new("https://github.test/pull")}
	}
	return issue
}

func (x *exchange) withThread(name string, handle func(*Thread) answer) answer {
	if n := x.number(name); n >= 1 && n <= int64(len(x.repo.Threads)) {
		return handle(x.repo.Threads[n-1])
	}
	return notFound()
}

func (x *exchange) matches(parameter, value string) bool {
	want := x.URL.Query().Get(parameter)
	return want == value || want == "all" || want == "" && (parameter != "state" || value == "open")
}

func listPulls(x *exchange) answer {
	views := []*gh.PullRequest{}
	for _, t := range page(x, newestFirst(x.repo.Threads, func(t *Thread) bool {
		return t.Head != "" && x.matches("state", *t.state()) && x.matches("head", Org+":"+t.Head) && x.matches("base", t.Base)
	})) {
		views = append(views, x.repo.pullView(t))
	}
	return answer{http.StatusOK, views}
}

func createPull(x *exchange) answer {
	request := decode[gh.NewPullRequest](x)
	head := strings.TrimPrefix(request.GetHead(), Org+":")
	switch {
	case x.repo.ActionsMayNotOpenPulls && x.caller.login == Bot:
		return refuse(http.StatusForbidden, "GitHub Actions is not permitted to create or approve pull requests.")
	case x.repo.ref("refs/heads/"+head) == nil || len(request.GetBody()) > maxBody || len(request.GetTitle()) > 256,
		len(newestFirst(x.repo.Threads, func(t *Thread) bool { return !t.Closed && t.Head == head && t.Base == request.GetBase() })) > 0:
		return refuse(http.StatusUnprocessableEntity, "Validation Failed")
	}
	thread := x.repo.Open(Thread{Title: request.GetTitle(), Body: request.GetBody(), Author: x.caller.login, Head: head, Base: request.GetBase()})
	return answer{http.StatusCreated, x.repo.pullView(thread)}
}

func getPull(x *exchange) answer {
	return x.withThread("pull_number", func(t *Thread) answer { return answer{http.StatusOK, x.repo.pullView(t)} })
}

func updatePull(x *exchange) answer {
	return x.withThread("pull_number", func(t *Thread) answer {
		t.Body = new(decode[gh.PullRequest](x)).GetBody()
		return answer{http.StatusOK, x.repo.pullView(t)}
	})
}

func listIssues(x *exchange) answer {
	views := []*gh.Issue{}
	for _, t := range page(x, newestFirst(x.repo.Threads, func(t *Thread) bool { return x.matches("state", *t.state()) && x.matches("labels", t.Label) })) {
		views = append(views, t.issueView())
	}
	return answer{http.StatusOK, views}
}

func createIssue(x *exchange) answer {
	request := decode[gh.IssueRequest](x)
	return answer{http.StatusCreated, x.repo.Open(Thread{Title: request.GetTitle(), Body: request.GetBody(), Label: strings.Join(request.GetLabels(), ","), Author: x.caller.login}).issueView()}
}

func (x *exchange) mayComment(t *Thread) bool {
	return t.Head == "" && x.caller.may("issues: write") || t.Head != "" && x.caller.may("pull-requests: write")
}

func listComments(x *exchange) answer {
	return x.withThread("issue_number", func(t *Thread) answer { return answer{http.StatusOK, page(x, t.Comments)} })
}

func createComment(x *exchange) answer {
	return x.withThread("issue_number", func(t *Thread) answer {
		body := new(decode[gh.IssueComment](x)).GetBody()
		switch {
		case !x.mayComment(t):
			return forbidden()
		case len(body) > maxBody:
			return refuse(http.StatusUnprocessableEntity, "Body is too long (maximum is 65536 characters)")
		}
		return answer{http.StatusCreated, x.repo.Say(t, x.caller.login, body)}
	})
}

func updateComment(x *exchange) answer {
	for _, t := range x.repo.Threads {
		for _, comment := range t.Comments {
			if comment.GetID() == x.number("comment_id") && x.mayComment(t) {
				comment.Body = decode[gh.IssueComment](x).Body
				return answer{http.StatusOK, comment}
			}
		}
	}
	return notFound()
}
