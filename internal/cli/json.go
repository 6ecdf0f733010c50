package cli

import (
	"io"
	"slices"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/report"
)

// documentStream is standard output under --json. It notes a document, so that a failure adds no second one.
type documentStream struct {
	to      io.Writer
	written bool
}

func (s *documentStream) Write(data []byte) (int, error) {
	s.written = true
	return s.to.Write(data)
}

// failureJSON is the document of a command that failed before it had one of its own.
type failureJSON struct {
	Error  string       `json:"error"`
	Fix    string       `json:"fix,omitempty"`
	Status fault.Status `json:"status"`
}

// asksForJSON reads a command line whose parsing stopped at a mistake.
func asksForJSON(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.Contains(args, "--json") || slices.Contains(args, "--json=true")
}

func printJSON[T any](w io.Writer, document T) error {
	return report.JSON(w, document)
}
