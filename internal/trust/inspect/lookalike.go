package inspect

import (
	"bytes"
	"regexp"
	"sync"

	"github.com/airlock-action/airlock/gate"
)

// shape is what one kind of credential looks like. Its pattern is compiled only once its prefix is seen.
type shape struct {
	name, prefix string
	pattern      func() *regexp.Regexp
}

var shapes = sync.OnceValue(func() []shape {
	of := func(name, prefix, rest string) shape {
		return shape{name, prefix, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(regexp.QuoteMeta(prefix) + rest) })}
	}
	return []shape{
		of("a private key", "-----BEGIN ", `[A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]{0,120}`),
		of("a GitHub token", "gh", `[pousr]_[A-Za-z0-9]{36,}`),
		of("a GitHub token", "github_pat_", `\w{60,}`),
		of("a GitLab token", "glpat-", `[\w-]{20,}`),
		of("an AWS access key", "AKIA", `[A-Z0-9]{16}\b`),
		of("an AWS access key", "ASIA", `[A-Z0-9]{16}\b`),
		of("a model provider's key", "sk-", `(?:(?:ant|proj|svcacct|admin)-[\w-]{30,}|[A-Za-z0-9]{40,})`),
		of("a Google API key", "AIza", `[\w-]{35}`),
		of("a Slack token", "xox", `[abeprs]-[\w-]{20,}`),
		of("a Slack webhook", "hooks.slack.com/services/", `[\w/]{40,}`),
		of("a Stripe key", "k_live_", `[A-Za-z0-9]{20,}`),
		of("an npm token", "npm_", `[A-Za-z0-9]{36}`),
		of("a PyPI token", "pypi-AgE", `[\w-]{50,}`),
		of("a Hugging Face token", "hf_", `[A-Za-z]{34}\b`),
		of("a signed web token", "eyJ", `[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}`),
		of("a password in a URL", "://", `[\w.%-]+:[\w.%+=-]{12,}@`),
	}
})

// lookAlikes reports, once for each kind, text that looks like a credential and was not in the file before.
func lookAlikes(name string, after, before []byte) (findings []gate.Finding) {
	for _, kind := range shapes() {
		if at := kind.firstNew(after, before); at >= 0 {
			finding := flag("possible-secret", name, "has what looks like %s", kind.name)
			finding.Line = bytes.Count(after[:at], []byte("\n")) + 1
			findings = append(findings, finding)
		}
	}
	return findings
}

func (s shape) firstNew(after, before []byte) int {
	if !bytes.Contains(after, []byte(s.prefix)) || !s.pattern().Match(after) {
		return -1
	}
	known := map[string]bool{}
	for _, match := range s.pattern().FindAll(before, -1) {
		known[string(match)] = true
	}
	for _, span := range s.pattern().FindAllIndex(after, len(before)+1) {
		if !known[string(after[span[0]:span[1]])] {
			return span[0]
		}
	}
	return -1
}
