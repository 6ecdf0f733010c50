package pack

import (
	"encoding/json"
	"regexp"

	"github.com/airlock-action/airlock/internal/trust/inspect"
)

// withhold takes credentials out of all the text that a blocked parcel keeps.
func (p *packer) withhold() error {
	for i, finding := range p.findings {
		p.findings[i].Path, p.findings[i].Message = p.secrets.Withhold(finding.Path), p.secrets.Withhold(finding.Message)
	}
	inRecord, err := withholdFrom(&p.content.Record, p.secrets)
	if err != nil {
		return err
	}
	inManifest, err := withholdFrom(&p.content.Manifest, p.secrets)
	if inRecord || inManifest {
		p.findings = append(p.findings, inspect.Leak("record.json"))
	}
	return err
}

// withholdFrom replaces each string of a document that holds a credential. It
// goes by the JSON, so that a field added later is covered too.
func withholdFrom[T any](document *T, secrets inspect.Secrets) (found bool, err error) {
	if secrets.None() {
		return false, nil
	}
	encoded, err := json.Marshal(document)
	if err != nil {
		return false, err
	}
	encoded = regexp.MustCompile(`"(?:[^"\\]|\\.)*":?`).ReplaceAllFunc(encoded, func(quoted []byte) []byte {
		var text string
		// A key ends in a colon, and so is left as it is.
		if json.Unmarshal(quoted, &text) != nil || !secrets.In([]byte(text)) {
			return quoted
		}
		found = true
		return []byte(`"` + inspect.Withheld + `"`)
	})
	if !found {
		return false, nil
	}
	*document = *new(T)
	return true, json.Unmarshal(encoded, document)
}
