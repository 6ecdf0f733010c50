package gate

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/airlock-action/airlock/internal/strict"
)

const (
	maxPatternBytes = 512
	// maxAlternations keeps matching quick: each {a,b} multiplies the work.
	maxAlternations = 4
)

// checker cleans what a policy file says, and records what is wrong with it.
type checker struct {
	*strict.Document
}

// patterns refuses all that would silently match nothing, as a deny rule that does so protects nothing.
func (c checker) patterns(key string, written []string) (patterns []string) {
	for i, pattern := range written {
		at, pattern := strict.Index(key, i), strings.TrimSpace(pattern)
		switch {
		case len(pattern) > maxPatternBytes || strings.Count(pattern, "{") > maxAlternations:
			c.Addf(at, "the pattern has more than %d bytes or %d pairs of braces; split it", maxPatternBytes, maxAlternations)
		case strings.Contains(pattern, `\`):
			c.Addf(at, `%s has a backslash; separate folders with "/", and match a special character as [*]`, strict.Quote(pattern))
		case strings.Contains(pattern, ", "):
			c.Addf(at, `%s has a space after a comma, which would be part of a name; list each pattern apart, write {a,b}, or match the space as [ ]`, strict.Quote(pattern))
		case strings.HasPrefix(pattern, "!"):
			c.Addf(at, `%s starts with "!", and patterns cannot be negated; list the paths themselves`, strict.Quote(pattern))
		case pattern == "" || slices.Contains(strings.Split(pattern, "/"), "..") || !doublestar.ValidatePattern(pattern):
			c.Addf(at, `%s is not a pattern inside the repository, such as "docs/**" or "*.pem"`, strict.Quote(pattern))
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

func (c checker) accounts(key string, written []string) (logins []string) {
	for i, login := range written {
		login = strings.TrimPrefix(strings.TrimSpace(login), "@")
		if login == "" || strings.ContainsAny(login, "/,@") || strings.ContainsFunc(login, unicode.IsSpace) {
			c.Addf(strict.Index(key, i), "%s is not one account's login; teams and email addresses do not work here", strict.Quote(login))
		}
		logins = append(logins, login)
	}
	return logins
}

func (c checker) signers(file signersFile) (signers Signers) {
	for i, written := range file.Seal {
		signers.Seal = append(signers.Seal, c.signer(strict.Index("signers.seal", i), written))
	}
	for i, written := range file.Receipt {
		signers.Receipt = append(signers.Receipt, c.signer(strict.Index("signers.receipt", i), written))
	}
	sealing := map[Signer]bool{}
	for _, signer := range signers.ForSeal() {
		sealing[Signer{Key: signer.Key, Workflow: signer.Workflow}] = true
	}
	for i, signer := range signers.ForReceipt() {
		if signer.Environment = ""; signer != (Signer{}) && sealing[signer] {
			c.Addf(strict.Index("signers.receipt", i), "this signer may also seal, and so could approve its own parcels; use two keys or two workflows")
		}
	}
	return signers
}

// SetShorthand reads a signer that is written as just its key or its workflow.
func (s *signerFile) SetShorthand(text string) error {
	if strings.HasSuffix(text, ".yml") || strings.HasSuffix(text, ".yaml") {
		s.Workflow = text
	} else {
		s.Key = text
	}
	return nil
}

func (c checker) signer(at string, s signerFile) Signer {
	switch {
	case (s.Key == "") == (s.Workflow == ""):
		c.Addf(at, "a signer is either a key or a workflow; give one of them")
	case s.Key != "" && s.Environment != "":
		c.Addf(at, "only a workflow has an environment; remove it")
	case s.Key != "":
		return Signer{Key: c.publicKey(at, s.Key)}
	case path.Dir(s.Workflow) != ".github/workflows":
		c.Addf(at, "%s is not a workflow's path, such as %s", strict.Quote(s.Workflow), SealWorkflow)
	default:
		return Signer{Workflow: path.Clean(s.Workflow), Environment: s.Environment}
	}
	return Signer{}
}

// publicKey gives every spelling of a key the same form. YAML folds the lines of a pasted key into one.
func (c checker) publicKey(at, written string) string {
	if strings.Contains(written, "PRIVATE KEY") {
		c.Addf(at, "this is a private key; replace the key, as it is now exposed, and list the new one's public half")
		return ""
	}
	body := strings.NewReplacer("-----BEGIN PUBLIC KEY-----", "", "-----END PUBLIC KEY-----", "").Replace(written)
	der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), ""))
	if err == nil {
		_, err = x509.ParsePKIXPublicKey(der)
	}
	if err != nil {
		c.Addf(at, `this is not a public key; paste the whole .pub file, from "-----BEGIN PUBLIC KEY-----" on`)
		return ""
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

func (c checker) sigstore(s sigstoreFile) Sigstore {
	for _, service := range [][2]string{{"issuer", s.Issuer}, {"fulcio", s.Fulcio}, {"timestamp", s.Timestamp}, {"rekor", s.Rekor}} {
		if key := "sigstore." + service[0]; c.Has(key) && !isServiceURL(service[1]) {
			c.Addf(key, "%s is not an https URL; only localhost may use http", strict.Quote(service[1]))
		}
	}
	if s.TrustedRoot != "" && (!strings.HasPrefix(s.TrustedRoot, ".github/") || !fs.ValidPath(s.TrustedRoot) || strings.ContainsFunc(s.TrustedRoot, unicode.IsControl)) {
		c.Addf("sigstore.trusted-root", "%s is not a path under .github/, where no patch can change it", strict.Quote(s.TrustedRoot))
	}
	if private := s.Fulcio+s.Timestamp+s.Rekor != ""; private && slices.Contains([]string{s.Fulcio, s.Timestamp, s.TrustedRoot}, "") {
		c.Addf("sigstore", "a private Sigstore needs fulcio, timestamp and trusted-root together")
	}
	return Sigstore{
		Issuer: s.Issuer, TrustedRoot: s.TrustedRoot, PublicLog: s.PublicLog,
		Fulcio: strings.TrimSuffix(s.Fulcio, "/"), Timestamp: s.Timestamp, Rekor: strings.TrimSuffix(s.Rekor, "/"),
	}
}

func isServiceURL(text string) bool {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return false
	}
	return u.Scheme == "https" || u.Scheme == "http" && slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname())
}
