package fakehub_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/fakehub"
)

type listener struct {
	testing.TB
	said string
}

func (l *listener) Errorf(format string, args ...any) { l.said += fmt.Sprintf(format, args...) }

func TestTheFakeNoticesWhatBreaksTheDescription(t *testing.T) {
	heard := &listener{TB: t}
	hub := fakehub.New(heard)
	hub.NewRepo("shop").Rulesets = []fakehub.Ruleset{{Enforcement: "sometimes"}}
	for call, want := range map[string]string{
		`POST /git/trees {"tree": [{"path": "a", "mode": "644"}]}`: "not one of the allowed values",
		`POST /git/trees {"tree": [], "basetree": "x"}`:            `no field "basetree"`,
		`POST /git/refs {"ref": "refs/heads/a"}`:                   `"sha" is missing`,
		`GET /pulls?branch=a `:                                     `no query parameter "branch"`,
		`GET /rulesets `:                                           "the answer to GET",
		`GET /nowhere `:                                            "no route",
	} {
		part := strings.SplitN(call, " ", 3)
		request, err := http.NewRequestWithContext(t.Context(), part[0], hub.API+"/repos/acme/shop"+part[1], strings.NewReader(part[2]))
		testkit.Must(t, err)
		heard.said = ""
		response, err := http.DefaultClient.Do(request)
		testkit.Must(t, err)
		if response.Body.Close(); !strings.Contains(heard.said, want) {
			t.Errorf("%s: the fake said %.300q", call, heard.said)
		}
	}
}
