package actions

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/airlock-action/airlock/internal/fault"
)

const maxTokenAnswer = 1 << 20

// IDToken returns the job's OIDC token for one audience.
func IDToken(ctx context.Context, audience string) (string, error) {
	address, err := url.Parse(os.Getenv("ACTIONS_ID_TOKEN_REQUEST_URL"))
	if err != nil || address.Host == "" {
		return "", fault.Misusef("this job has no identity to sign with").
			WithFix("give it the permission `id-token: write`, or the input `signing-key`")
	}
	query := address.Query()
	query.Set("audience", audience)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN"))
	client := http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return "", fmt.Errorf("ask for the job's identity: %w", err)
	}
	defer response.Body.Close()
	var answer struct{ Value string }
	if err := json.NewDecoder(io.LimitReader(response.Body, maxTokenAnswer)).Decode(&answer); err != nil || answer.Value == "" {
		return "", fmt.Errorf("ask for the job's identity: %s, with no token", response.Status)
	}
	return answer.Value, nil
}
