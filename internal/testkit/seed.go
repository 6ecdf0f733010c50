package testkit

import (
	"flag"

	_ "pgregory.net/rapid" // it declares the flag
)

// Property tests draw the same cases in every run, unless -rapid.seed or $RAPID_SEED asks for others.
func init() { //nolint:gochecknoinits // the default must be set before flags are parsed
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
}
