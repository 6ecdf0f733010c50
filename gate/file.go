package gate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/airlock-action/airlock/internal/strict"
)

// File is the policy as it is written. The published schema is made from it.
type File struct {
	Version       int           `yaml:"version" jsonschema:"required,minimum=1,maximum=1" jsonschema_description:"The format's version."`
	Approvals     approvalsFile `yaml:"approvals" jsonschema_description:"Who may approve a parcel, and for how long."`
	Paths         pathsFile     `yaml:"paths" jsonschema_description:"Paths that a patch may not change, or that a reviewer should look at."`
	Patch         patchFile     `yaml:"patch" jsonschema_description:"Caps on one patch."`
	Waive         []string      `yaml:"waive" jsonschema:"enum=filesystem,enum=network,enum=secrets,enum=identity,enum=resources,enum=lifetime" jsonschema_description:"Boundaries that may be untested."`
	Signers       signersFile   `yaml:"signers" jsonschema_description:"Keys or workflows whose signatures count."`
	Sigstore      sigstoreFile  `yaml:"sigstore" jsonschema_description:"The Sigstore instance of keyless signers."`
	AgentAccounts []string      `yaml:"agent-accounts" jsonschema_description:"Accounts whose commits need a receipt too."`
	Tasks         tasksFile     `yaml:"tasks" jsonschema_description:"Bounds on what a task file may ask for."`
}

type approvalsFile struct {
	Role        string          `yaml:"role" jsonschema:"enum=write,enum=maintain,enum=admin" jsonschema_description:"The least role that an approver holds."`
	Users       []string        `yaml:"users" jsonschema_description:"If set, the only people who may approve."`
	ByRequester bool            `yaml:"by-requester" jsonschema_description:"Whether the person who started a run may approve it."`
	Expire      strict.Duration `yaml:"expire" jsonschema_description:"How long after sealing a parcel can be released."`
}

type pathsFile struct {
	Deny   []string `yaml:"deny" jsonschema_description:"Patterns that block a patch, beside the built-in ones."`
	Flag   []string `yaml:"flag" jsonschema_description:"Patterns that are shown to the reviewer, beside the built-in ones."`
	Permit []string `yaml:"permit" jsonschema_description:"Exceptions to the built-in deny list."`
}

type patchFile struct {
	MaxFiles int         `yaml:"max-files" jsonschema:"minimum=1,maximum=1000000" jsonschema_description:"The most files that a patch may change."`
	MaxSize  strict.Size `yaml:"max-size" jsonschema_description:"The largest patch."`
}

type signersFile struct {
	Seal    []signerFile `yaml:"seal" jsonschema_description:"Who may seal a parcel."`
	Receipt []signerFile `yaml:"receipt" jsonschema_description:"Who may sign a receipt or a rejection."`
}

type signerFile struct {
	Key         string `yaml:"key" jsonschema_description:"A public key in PEM."`
	Workflow    string `yaml:"workflow" jsonschema_description:"A workflow of this repository, on its default branch."`
	Environment string `yaml:"environment" jsonschema_description:"The environment that the workflow's job must run in."`
}

type sigstoreFile struct {
	Issuer      string `yaml:"issuer" jsonschema_description:"The issuer of jobs' identity tokens."`
	TrustedRoot string `yaml:"trusted-root" jsonschema_description:"A trust root under .github/, for verifying offline."`
	Fulcio      string `yaml:"fulcio" jsonschema_description:"The URL of a private certificate authority."`
	Timestamp   string `yaml:"timestamp" jsonschema_description:"The whole URL of its timestamp authority."`
	Rekor       string `yaml:"rekor" jsonschema_description:"The URL of its Rekor v2 log, if it has one."`
	PublicLog   bool   `yaml:"public-log" jsonschema_description:"Lets a private repository sign in the public log, which publishes its name."`
}

// ParsePolicy reads a policy file. Its error lists every mistake, each with name, line and column.
func ParsePolicy(name string, data []byte) (Policy, error) {
	defaults := DefaultPolicy()
	file := File{
		Approvals: approvalsFile{Role: string(defaults.Approvals.Role), Expire: strict.Duration(defaults.Approvals.Expire)},
		Patch:     patchFile{MaxFiles: defaults.Patch.MaxFiles, MaxSize: strict.Size(defaults.Patch.MaxSize)},
		Sigstore:  sigstoreFile{Issuer: defaults.Sigstore.Issuer},
	}
	document := strict.Decode(name, data, &file)
	policy := file.policy(checker{document})
	policy.Tasks = file.Tasks.rules(checker{document}, name)
	if err := document.Err(); err != nil {
		return Policy{}, err
	}
	policy.Digest = digestOf(data)
	return policy, nil
}

// LoadPolicy reads the policy at that path, and the trust root that it pins,
// through read, which returns nil for a file that does not exist.
func LoadPolicy(path string, read func(path string) ([]byte, error)) (Policy, error) {
	data, err := read(path)
	if err != nil {
		return Policy{}, err
	}
	if data == nil {
		return DefaultPolicy(), nil
	}
	policy, err := ParsePolicy(path, data)
	if err != nil || policy.Sigstore.TrustedRoot == "" {
		return policy, err
	}
	root, err := read(policy.Sigstore.TrustedRoot)
	if err != nil {
		return Policy{}, err
	}
	if root == nil {
		missing := fmt.Sprintf("there is no file %q on the same branch; commit it", policy.Sigstore.TrustedRoot)
		return Policy{}, strict.Errors{{File: path, Path: "sigstore.trusted-root", Message: missing}}
	}
	policy.Sigstore.Root = []byte(strict.Text(root))
	return policy, nil
}

func (f File) policy(c checker) Policy {
	return Policy{
		Approvals: Approvals{
			Role:        Role(f.Approvals.Role),
			Users:       c.accounts("approvals.users", f.Approvals.Users),
			ByRequester: f.Approvals.ByRequester,
			Expire:      time.Duration(f.Approvals.Expire),
		},
		Paths: Paths{
			Deny:   c.patterns("paths.deny", f.Paths.Deny),
			Flag:   c.patterns("paths.flag", f.Paths.Flag),
			Permit: c.patterns("paths.permit", f.Paths.Permit),
		},
		Patch:         PatchLimits{MaxFiles: f.Patch.MaxFiles, MaxSize: int64(f.Patch.MaxSize)},
		Waive:         f.Waive,
		Signers:       c.signers(f.Signers),
		Sigstore:      c.sigstore(f.Sigstore),
		AgentAccounts: c.accounts("agent-accounts", f.AgentAccounts),
	}
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
