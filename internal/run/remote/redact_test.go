//go:build linux

package remote

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
)

// echoed returns the header and the body of an answer that held the text in both.
func echoed(t *testing.T, r redactor, status int, text string) (header, body string) {
	t.Helper()
	response := &http.Response{StatusCode: status, Header: http.Header{"X-Echo": {text}}, Body: io.NopCloser(strings.NewReader(text))}
	testkit.Must(t, r.answer(response))
	data, err := io.ReadAll(response.Body)
	testkit.Must(t, err)
	return response.Header.Get("X-Echo"), string(data)
}

func TestEncodedEchoesAreBlanked(t *testing.T) {
	const value = "made/up+Key~?>0123456789=="
	inHex := hex.EncodeToString([]byte(value))
	echoes := []string{
		inHex, strings.ToUpper(inHex), `made\/up+Key~?\u003e0123456789==`, "made%2Fup%2BKey~%3F%3E0123456789%3D%3D",
		"made%2fup%2bKey~%3f%3e0123456789%3d%3d", "made/up%2BKey~%3F%3E0123456789%3D%3D", "made%2Fup+Key~%3F%3E0123456789==",
	}
	for _, before := range []string{"", "u", "u:"} {
		echoes = append(echoes, base64.StdEncoding.EncodeToString([]byte(before+value+"\n")), base64.RawURLEncoding.EncodeToString([]byte(before+value+`"}`)))
	}
	for _, echo := range echoes {
		header, body := echoed(t, newRedactor(Credential{Value: value}, false), http.StatusOK, echo)
		if header != body || len(body) != len(echo) || len(strings.ReplaceAll(body, "*", "")) > 8 {
			t.Errorf("%s became %s and %s", echo, header, body)
		}
	}
}

func TestTheLoginInABasicCredentialIsBlanked(t *testing.T) {
	for login, want := range map[string]string{
		"ci:" + token: "https://" + strings.Repeat("*", len(token)+3) + "@host " + strings.Repeat("*", len(token)),
		"ci:password": "https://***********@host password",
	} {
		r := newRedactor(Credential{Prefix: "Basic ", Value: base64.StdEncoding.EncodeToString([]byte(login))}, true)
		if _, body := echoed(t, r, http.StatusOK, "https://"+login+"@host "+login[len("ci:"):]); body != want {
			t.Errorf("%s: got %s", login, body)
		}
	}
}

func TestAShortCredentialIsBlankedWhereThatIsHarmless(t *testing.T) {
	for _, c := range []struct {
		carriesCode bool
		status      int
		want        string
	}{{false, http.StatusOK, "go ****"}, {true, http.StatusUnauthorized, "go ****"}, {true, http.StatusOK, "go test"}} {
		if header, body := echoed(t, newRedactor(Credential{Value: "test"}, c.carriesCode), c.status, "go test"); header != "go ****" || body != c.want {
			t.Errorf("%+v: %q and %q", c, header, body)
		}
	}
}

func TestTrailersAndEarlyHintsAreNotPassedOn(t *testing.T) {
	r := newRig(t, 0, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", token)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("X-"+token, "named")
		w.Header().Set("Trailer", "X-Echo")
		fmt.Fprint(w, "body")
		w.Header().Set("X-Echo", token)
	})
	response, body := call(t, r.url, "GET", "/v1/services/db", "Te", "trailers")
	if seen := strings.ToLower(fmt.Sprint(response.Header, response.Trailer)); body != "body" || strings.Contains(seen, token) {
		t.Fatal(body, seen)
	}
}
