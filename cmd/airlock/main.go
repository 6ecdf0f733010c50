// Airlock runs agent steps in a tested sandbox and releases only what a person approved.
package main

import (
	"os"

	"github.com/airlock-action/airlock/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
