package cli

import (
	"runtime"
	"runtime/debug"
)

// delayFirstCollection lets the heap reach about 30 MB before it is first collected, which most commands never do.
func delayFirstCollection() {
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
