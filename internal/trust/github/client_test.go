package github_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/fakehub"
	"github.com/airlock-action/airlock/internal/trust/github"
)

func connect(t *testing.T, hub *fakehub.Hub) github.Repo {
	client, err := github.New(github.Config{APIURL: hub.API, Token: hub.Token("ada"), Clock: hub.Clock})
	testkit.Must(t, err)
	repo, err := client.Repo("acme/shop")
	testkit.Must(t, err)
	return repo
}

func TestBothRateLimitsAreWaitedOut(t *testing.T) {
	for fault, want := range map[fakehub.Fault]time.Duration{fakehub.TooManyRequests: 7 * time.Second, fakehub.SecondaryLimit: time.Minute, fakehub.PrimaryLimit: time.Hour} {
		hub := fakehub.New(t)
		hub.NewRepo("shop")
		hub.RetryAfter = 7
		hub.SetFault(func(string) fakehub.Fault {
			if hub.Clock.Slept() == 0 {
				return fault
			}
			return fakehub.NoFault
		})
		_, err := connect(t, hub).Facts(t.Context())
		if slept := hub.Clock.Slept(); err != nil || (slept-want).Abs() > 5*time.Second {
			t.Errorf("fault %d: slept %s, want %s; %v", fault, slept, want, err)
		}
	}
}

func TestALastingFailureEnds(t *testing.T) {
	hub := fakehub.New(t)
	hub.NewRepo("shop")
	hub.SetFault(func(string) fakehub.Fault { return fakehub.ServerError })
	if _, err := connect(t, hub).Facts(t.Context()); err == nil || !strings.Contains(err.Error(), "500") || len(hub.Calls()) > 10 {
		t.Fatalf("got %v", err)
	}
}

func TestTheTokenFollowsNoRedirectToAnotherHost(t *testing.T) {
	var seen []string
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen = append(seen, r.Header.Get("Authorization"))
		fmt.Fprint(w, "{}")
	}))
	defer other.Close()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen = append(seen, r.Header.Get("Authorization"))
		http.Redirect(w, r, other.URL+r.URL.String(), http.StatusFound)
	}))
	defer api.Close()
	client, err := github.New(github.Config{APIURL: api.URL, Token: "made-up"})
	testkit.Must(t, err)
	repo := github.Repo{Client: client, Owner: "acme", Name: "shop"}
	_, err = repo.Facts(t.Context())
	if err != nil || !slices.Equal(seen, []string{"Bearer made-up", ""}) {
		t.Fatalf("the API and then the other host saw %q; %v", seen, err)
	}

	seen = nil
	clone, err := repo.EmptyClone(t.Context(), api.URL, t.TempDir())
	testkit.Must(t, err)
	if err := clone.Need(t.Context(), strings.Repeat("1", 40)); err == nil || len(seen) != 1 || seen[0] == "" {
		t.Fatalf("git's requests carried %q; %v", seen, err)
	}
}

func TestCommentsAreFoundPastTheFirstPageAndOnlyIfABotWroteThem(t *testing.T) {
	hub := fakehub.New(t)
	shop := hub.NewRepo("shop")
	issue := shop.Open(fakehub.Thread{Author: "outsider"})
	for range 250 {
		shop.Say(issue, "outsider", "<!-- mark --> copied")
	}
	shop.Say(issue, fakehub.Bot, "<!-- mark --> real")
	found, err := connect(t, hub).Comments(t.Context(), issue.Number, "<!-- mark -->")
	if err != nil || len(found) != 1 || !strings.HasSuffix(found[0].Body, "real") {
		t.Fatalf("found %v; %v", found, err)
	}
}

func TestAuditOfTwoThousandRepositoriesStaysInsideTheLimits(t *testing.T) {
	hub := fakehub.New(t)
	const rule = `{"type": "required_status_checks", "parameters": {"strict_required_status_checks_policy": false, "required_status_checks": [{"context": "airlock/gate"}]}}`
	for i := range 2000 {
		switch repo := hub.NewRepo(fmt.Sprint("r", i)); i % 4 {
		case 0:
			repo.Rulesets = []fakehub.Ruleset{{Enforcement: "active", Rules: []json.RawMessage{json.RawMessage(rule)}}}
		case 1:
			repo.Protection = []string{"airlock/gate"}
		case 2:
			repo.Rulesets = []fakehub.Ruleset{{Enforcement: "evaluate", Rules: []json.RawMessage{json.RawMessage(rule)}}}
		}
	}
	hub.NewRepo("old").Archived = true
	reported := 0
	all, err := connect(t, hub).Audit(t.Context(), fakehub.Org, func(done, _ int) { reported = done })
	testkit.Must(t, err)
	for i, repo := range all {
		if repo.Required != (i%4 < 2) {
			t.Fatalf("%+v", repo)
		}
	}
	calls := hub.Calls()
	t.Logf("%d calls, %s of waiting", len(calls), hub.Clock.Slept())
	if len(all) != 2000 || reported != 2000 || slices.Contains(calls, fakehub.Throttled) {
		t.Fatalf("%d repositories, %d reported, throttled: %v", len(all), reported, slices.Contains(calls, fakehub.Throttled))
	}
}
