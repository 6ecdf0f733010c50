package gate

import "time"

// Evidence is what the caller has established about one parcel.
type Evidence struct {
	// Digest is the SHA-256, in hex, of the parcel's bytes.
	Digest string
	// SealedBy names the trusted signer whose seal covers that digest.
	SealedBy string
	SealedAt time.Time
	// SealProblem says why a seal that was offered does not count.
	SealProblem string
	// Repository and ForRepository are the ids of the repository at hand and of the one that was sealed.
	Repository, ForRepository string
	Requester                 string
	// Result is how the entry ended, and Reason why.
	Result, Reason string
	Learning       bool
	// Boundaries holds "pass", "fail" or "untested" for each boundary.
	Boundaries map[string]string
	// Entries are all the entries of the run, this one included.
	Entries []Entry
	// Inspected says that Findings come from the tree that git built from base and patch.
	Inspected bool
	Findings  []Finding
	// Target is the branch that the patch is for; BaseOnTarget says that the base is its ancestor.
	Target       string
	BaseOnTarget bool
	// RejectedBy names who rejected the parcel, if anybody did.
	RejectedBy string
	// ReceiptProblem says why something stored as a receipt of this run does not count.
	ReceiptProblem string
	// Alternative is the digest of another patch of the same run that has a receipt.
	Alternative string
}

// Entry is how one entry of a run ended. An entry with no parcel has no Result.
type Entry struct {
	Name   string `json:"name"`
	Result string `json:"result,omitempty"`
	Digest string `json:"digest,omitempty"`
}

// Approval is one person's word on one parcel. A rejection has the same form.
type Approval struct {
	// Digest is the whole digest that the person named.
	Digest string    `json:"digest"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	// Person is false for a bot or an App.
	Person bool `json:"person"`
	// Role is what the host said when it was asked, at the time of the approval.
	Role    Role    `json:"role,omitempty"`
	Channel Channel `json:"channel"`
	// Comment is the person's own reason, if they gave one.
	Comment string `json:"comment,omitempty"`
}

// Channel is the way by which an approval came.
type Channel string

// On the Local channel the reviewer key is the authority, so roles and the requester do not count.
const (
	Local       Channel = "local"
	Comment     Channel = "comment"
	Dispatch    Channel = "dispatch"
	Environment Channel = "environment"
)

// Boundaries returns the names of the boundaries that every parcel must have tested.
func Boundaries() []string {
	return []string{"filesystem", "network", "secrets", "identity", "resources", "lifetime"}
}
