package parcel

// Activity is what crossed the sandbox's edge. Airlock's own probes are not in it.
type Activity struct {
	Connections []Connection `json:"connections,omitempty"`
	Calls       []Call       `json:"calls,omitempty"`
	Usage       []Usage      `json:"usage,omitempty"`
	Inputs      []Input      `json:"inputs,omitempty"`
}

// Connection counts the decisions on one destination.
type Connection struct {
	Host string `json:"host"`
	// Port is 0 where the name was refused before any port was seen.
	Port    uint16 `json:"port,omitempty"`
	Allowed bool   `json:"allowed"`
	Count   int    `json:"count"`
	Reason  string `json:"reason,omitempty"`
	// Fix is the line to add to the task file, where one would help.
	Fix string `json:"fix,omitempty"`
}

// Call is one journalled request to a remote.
type Call struct {
	Remote string `json:"remote"`
	Method string `json:"method"`
	Path   string `json:"path"`
	// Outcome is "answered", "refused", "failed" or "unknown".
	Outcome string `json:"outcome"`
	Status  int    `json:"status,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// Reference is what an operator can look up at the upstream.
	Reference string `json:"reference,omitempty"`
}

// Usage is the tokens that a model's provider reported.
type Usage struct {
	Remote       string `json:"remote"`
	InputTokens  int64  `json:"input-tokens"`
	OutputTokens int64  `json:"output-tokens"`
}

// Input is one file that was frozen under /inputs.
type Input struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
}
