// Package version says which build of Airlock this is.
package version

import "runtime/debug"

// release is set by `make dist`, with the linker's -X.
var release string

// String returns the release's name, or else what the Go toolchain knew of the source.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "development"
}
