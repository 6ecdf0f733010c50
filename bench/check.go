//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
)

// servePull answers the GitHub API calls about one pull request of a person's commits.
func servePull(commits int) *httptest.Server {
	listed := make([]string, commits)
	for i := range listed {
		listed[i] = fmt.Sprintf(`{"sha": "%040d", "parents": [{"sha": "%040d"}], "commit": {"message": "Change a file"}}`, i+1, i)
	}
	mux := http.NewServeMux()
	for path, answer := range map[string]string{
		"":                    `{"id": 1, "default_branch": "main"}`,
		"/git/ref/heads/main": fmt.Sprintf(`{"object": {"sha": "%040d"}}`, 0),
		"/pulls/1":            fmt.Sprintf(`{"number": 1, "base": {"ref": "main"}, "head": {"ref": "topic", "sha": "%040d"}}`, commits),
		"/compare/":           fmt.Sprintf(`{"total_commits": %d, "commits": [%s]}`, commits, strings.Join(listed, ",")),
	} {
		mux.HandleFunc("GET /repos/bench/project"+path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) })
	}
	return httptest.NewServer(mux)
}

func checkRow(l *lab) {
	few, many := servePull(20), servePull(200)
	defer few.Close()
	defer many.Close()
	check := func(api string) task {
		return func() sample {
			cmd := l.command(l.dir, l.airlock, "check", "1", "--repo", "bench/project")
			cmd.Env = append(cmd.Env, "GITHUB_API_URL="+api, "GH_TOKEN=made-up")
			return l.wait(cmd)
		}
	}
	got := l.compare(check(many.URL), check(few.URL))
	l.ratio("`check`, 200 commits by people", got[0], "20 commits", got[1], 0)
}
