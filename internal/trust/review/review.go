// Package review gathers what a maintainer sees of a parcel, from the tree that git built.
package review

import (
	"context"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

// Of returns the review of an examined case. The approval may be the zero value. The caller fills in Next.
func Of(ctx context.Context, c *release.Case, approval gate.Approval) (r report.Review, err error) {
	p := c.Parcel
	r = report.Review{Digest: p.Digest, Verdict: verdict(c, approval), Manifest: p.Manifest, Record: p.Record, Findings: c.Evidence.Findings}
	if r.Files, err = files(ctx, c); err != nil {
		return report.Review{}, err
	}
	if r.Reports, err = attachments(p, parcel.ReportsDir); err != nil {
		return report.Review{}, err
	}
	r.Logs, err = attachments(p, parcel.LogsDir)
	return r, err
}

func verdict(c *release.Case, approval gate.Approval) report.Verdict {
	v, decision := report.Verdict{State: report.Refused, Signer: c.Seal.Signer}, c.Eligible()
	for _, reason := range decision.Reasons {
		v.Reasons = append(v.Reasons, reason.Message)
	}
	switch {
	case c.Verdict.Kind == seal.KindRejection:
		v.State = report.Rejected
	case c.Verdict.Kind == seal.KindReceipt && c.Seal.Signer != "":
		v.State = report.Released
	case c.Decide(approval).Allowed:
		v.State = report.Approved
	case decision.Allowed:
		v.State = report.Awaiting
	}
	if v.State == report.Approved || v.State == report.Awaiting {
		v.Expires = c.Policy.Expiry(c.Seal.Signed)
	}
	return v
}

// attachments loads the start of each report and the end of each log, as far as a budget goes.
func attachments(p *parcel.Parcel, dir string) (list []report.Attachment, err error) {
	budget := int64(report.MaxTotalDiff)
	for _, member := range p.Under(dir) {
		shown := &window{keep: min(member.Size, report.MaxAttachment, budget)}
		if budget -= shown.keep; dir == parcel.LogsDir {
			shown.skip = member.Size - shown.keep
		}
		if err := member.Copy(shown); err != nil {
			return nil, err
		}
		list = append(list, report.Attachment{Name: strings.TrimPrefix(member.Name, dir), Size: member.Size, Digest: member.Digest, Text: shown.text.String()})
	}
	return list, nil
}

// window keeps a part of what is written to it.
type window struct {
	skip, keep int64
	text       strings.Builder
}

func (w *window) Write(b []byte) (int, error) {
	start := min(w.skip, int64(len(b)))
	end := min(start+w.keep, int64(len(b)))
	w.skip, w.keep = w.skip-start, w.keep-(end-start)
	w.text.Write(b[start:end])
	return len(b), nil
}
