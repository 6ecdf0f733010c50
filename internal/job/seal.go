package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/trust/github"
	"github.com/airlock-action/airlock/internal/trust/seal"
	"github.com/airlock-action/airlock/internal/trust/store"
)

// SealOptions are the inputs of seal.
type SealOptions struct {
	Plan       config.Plan
	Clone      github.Clone
	SigningKey string
	// Environment, if set, is where approvals are given.
	Environment string
}

// Seal signs the parcels of this run, and posts their review.
func (j *Job) Seal(ctx context.Context, o SealOptions) (Outcome, error) {
	outcome, err := j.seal(ctx, o)
	if thread := j.Event.Thread(); err != nil && thread != 0 {
		said := fmt.Sprintf("**Airlock has nothing to propose.** See [the run](%s).\n\n%s", j.RunURL(), report.Fence(fmt.Sprintf("%.4000s", Explain(err))))
		if failed := j.Repo.Say(ctx, thread, said); failed != nil {
			j.Notice(report.Line(failed.Error()))
		}
	}
	return outcome, err
}

func (j *Job) seal(ctx context.Context, o SealOptions) (Outcome, error) {
	g, err := j.gate(ctx)
	if err != nil {
		return Outcome{}, err
	}
	subjects, upload, err := j.sign(ctx, g, o)
	if err != nil {
		return Outcome{}, err
	}
	p := proposal{Job: j, plan: o.Plan, environment: o.Environment}
	var ran []string
	for _, subject := range subjects {
		// An entry that was only tested has nothing to review, and is in the others' seals.
		if subject.Manifest.Result == parcel.Passed {
			continue
		}
		if err := p.add(ctx, g, o.Clone, subject.Path); err != nil {
			return Outcome{}, err
		}
		ran = append(ran, subject.Digest)
	}
	if len(ran) == 0 && len(o.Plan.Steps) > 0 {
		return Outcome{}, fault.Refusef("no entry that runs the steps left a parcel").WithFix("see the log of the run jobs")
	}
	summary := p.markdown()
	err = p.post(ctx, g, summary)
	return Outcome{Result: "sealed", Digests: p.waiting, Artifact: github.SealedName(ran), Upload: upload, Summary: summary}, err
}

// sign returns the run's parcels, each beside its seal in the folder to upload.
func (j *Job) sign(ctx context.Context, g *github.Gate, o SealOptions) (subjects []seal.Subject, upload string, err error) {
	if _, err := o.Plan.Under(g.Policy); err != nil {
		return nil, "", err
	}
	downloads, err := j.Folder()
	if err != nil {
		return nil, "", err
	}
	if subjects, err = j.collect(ctx, o.Plan, downloads); err != nil {
		return nil, "", err
	}
	if len(subjects) == 0 {
		return nil, "", fault.Refusef("no job of this run left a parcel of the task %s", o.Plan.Name).
			WithFix("see the log of the run jobs; seal takes the same config, or the same run, agent, prompt and allow, as they do")
	}
	if upload, err = j.Folder(); err != nil {
		return nil, "", err
	}
	for i, subject := range subjects {
		subjects[i].Path = filepath.Join(upload, subject.Digest+store.Extension)
		err = errors.Join(err, os.Rename(subject.Path, subjects[i].Path))
	}
	// A keyless signer checks its own certificate against the trust root.
	if _, failed := g.Trust(ctx); err != nil || failed != nil {
		return nil, "", errors.Join(err, failed)
	}
	signer, err := j.signer(g, o.SigningKey, g.Policy.Signers.ForSeal())
	if err != nil {
		return nil, "", err
	}
	return subjects, upload, seal.Run(ctx, signer, Expected(o.Plan), subjects)
}
