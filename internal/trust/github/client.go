// Package github is Airlock's side of GitHub's API: what seal, release and the check ask for, and rulesets.
package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/airlock-action/airlock/internal/fault"
)

const pageSize = 100

// Config says which GitHub to call, and as whom.
type Config struct {
	// APIURL defaults to that of github.com.
	APIURL string
	Token  string
	// Log hears of each long wait.
	Log io.Writer
	// Clock defaults to the real one.
	Clock Clock
}

// Client calls one GitHub, inside its rate limits.
type Client struct {
	api   *gh.Client
	token string
}

// New returns a client that sends the token to the API's host alone.
func New(config Config) (*Client, error) {
	base, err := url.Parse(strings.TrimSuffix(cmp.Or(config.APIURL, "https://api.github.com"), "/") + "/")
	if err != nil || base.Host == "" {
		return nil, fault.Misusef("%q is not the address of GitHub's API", config.APIURL).
			WithFix("set GITHUB_API_URL to an address such as https://HOST/api/v3")
	}
	api := gh.NewClient(&http.Client{Transport: newTransport(base, config)})
	api.BaseURL, api.UserAgent = base, "airlock"
	return &Client{api: api, token: config.Token}, nil
}

// call covers what go-github v66 lacks or would lose fields of.
func call[Answer, Body any](ctx context.Context, c *Client, method, path string, body Body) (Answer, *gh.Response, error) {
	var answer Answer
	request, err := c.api.NewRequest(method, path, body)
	if err != nil {
		return answer, nil, err
	}
	response, err := c.api.Do(ctx, request, &answer)
	return answer, response, err
}

func get[Answer any](ctx context.Context, c *Client, path string) (Answer, *gh.Response, error) {
	return call[Answer, any](ctx, c, http.MethodGet, path, nil)
}

// pages yields every item of a list, and fetches a page only when it is reached.
func pages[T any](fetch func(gh.ListOptions) ([]T, *gh.Response, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for page := 1; page != 0; {
			items, response, err := fetch(gh.ListOptions{Page: page, PerPage: pageSize})
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			page = response.NextPage
		}
	}
}

func collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

func paged(path string, page gh.ListOptions) string {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	return fmt.Sprintf("%s%sper_page=%d&page=%d", path, separator, page.PerPage, page.Page)
}

// status returns the HTTP status of GitHub's refusal, or 0 for any other error.
func status(err error) int {
	if refusal, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		return refusal.Response.StatusCode
	}
	return 0
}

// explain says what was being done, and names the permission that a refusal most likely lacks.
func explain(err error, doing, permission string) error {
	switch code := status(err); {
	case err == nil:
		return nil
	case code == http.StatusUnauthorized:
		return fault.Misusef("cannot %s: %w", doing, err).WithFix("set GH_TOKEN to a valid token, such as with `export GH_TOKEN=$(gh auth token)`")
	case code == http.StatusForbidden || code == http.StatusNotFound:
		return fault.Refusef("cannot %s: %w", doing, err).WithFix("check the name, and that the token has the permission `%s`", permission)
	}
	return fmt.Errorf("cannot %s: %w", doing, err)
}
