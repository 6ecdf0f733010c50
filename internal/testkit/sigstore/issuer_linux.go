package sigstore

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/airlock-action/airlock/internal/testkit"
)

// Issuer stands in for GitHub's OIDC issuer.
type Issuer struct {
	URL string

	t      *testing.T
	signer jose.Signer
}

// Job is who asks for a token.
type Job struct {
	// Repository is OWNER/NAME, Workflow a path in it, and Ref such as "refs/heads/main".
	Repository, RepositoryID, Workflow, Ref, Environment string
}

func newIssuer(t *testing.T) *Issuer {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testkit.Must(t, err)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, nil)
	testkit.Must(t, err)
	keys, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public(), Algorithm: "RS256", Use: "sig"}}})
	testkit.Must(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/keys" {
			fmt.Fprintf(w, "%s", keys)
			return
		}
		fmt.Fprintf(w, `{"issuer": "http://%s", "jwks_uri": "http://%[1]s/keys", "id_token_signing_alg_values_supported": ["RS256"]}`, r.Host)
	}))
	t.Cleanup(server.Close)
	return &Issuer{URL: server.URL, t: t, signer: signer}
}

// Token returns the job's identity token for the audience "sigstore".
func (i *Issuer) Token(job Job) string {
	claims := map[string]any{
		"repository": job.Repository, "repository_id": job.RepositoryID, "repository_owner": path.Dir(job.Repository),
		"ref": job.Ref, "job_workflow_ref": job.Repository + "/" + job.Workflow + "@" + job.Ref,
	}
	if job.Environment != "" {
		claims["environment"] = job.Environment
	}
	token, err := jwt.Signed(i.signer).Claims(claims).Claims(jwt.Claims{
		Issuer: i.URL, Subject: "repo:" + job.Repository + ":ref:" + job.Ref, Audience: jwt.Audience{"sigstore"},
		IssuedAt: jwt.NewNumericDate(time.Now()), Expiry: jwt.NewNumericDate(time.Now().Add(time.Hour)),
	}).Serialize()
	testkit.Must(i.t, err)
	return token
}
