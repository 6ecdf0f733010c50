package parcel_test

import (
	"slices"
	"testing"
	"time"

	"github.com/airlock-action/airlock/internal/parcel"
)

func permittedRecord() parcel.Record {
	return parcel.Record{
		Permitted: parcel.Permitted{
			Mounts:  []parcel.Mount{{Path: "/workspace", Source: "checkout"}, {Path: "/tmp", Source: "private", Writable: true}},
			Network: []string{"go", "*.example.com:443"},
			Limits:  []parcel.Limit{{Key: "time", Setting: "1m", Value: 60}, {Key: "memory", Setting: "2GiB", Value: 2 << 30, Shrunk: true}},
		},
		Runtime:    parcel.Runtime{Image: "host", Kernel: "6.8"},
		Boundaries: []parcel.Boundary{{Name: parcel.Network, Status: parcel.Pass}},
	}
}

func TestWideningAndFingerprint(t *testing.T) {
	for _, c := range []struct {
		name, widened string
		newPrint      bool
		change        func(*parcel.Record)
	}{
		{"another run", "", false, func(r *parcel.Record) { r.Started, r.Runtime.Spec = time.Now(), []byte(`{"id":2}`) }},
		{"order", "", false, func(r *parcel.Record) { slices.Reverse(r.Permitted.Network); slices.Reverse(r.Permitted.Mounts) }},
		{"bigger machine", "", false, func(r *parcel.Record) { r.Permitted.Limits[1].Value *= 2 }},
		{"kernel", "", true, func(r *parcel.Record) { r.Runtime.Kernel = "6.9" }},
		{"narrower", "", true, func(r *parcel.Record) {
			r.Permitted.Network, r.Permitted.Mounts[1].Writable = []string{"a.example.com:443"}, false
		}},
		{"port", "the network now allows a.example.com:22", true, func(r *parcel.Record) { r.Permitted.Network[1] = "a.example.com:22" }},
		{"to", "the network now allows a.example.com:443 -> db:1", true, func(r *parcel.Record) { r.Permitted.Network[1] = "a.example.com:443 -> db:1" }},
		{"writable", "/workspace is now writable", true, func(r *parcel.Record) { r.Permitted.Mounts[0].Writable = true }},
		{"source", "/tmp now shows /srv, and showed private", true, func(r *parcel.Record) { r.Permitted.Mounts[1].Source = "/srv" }},
		{"mount", "/data is now mounted, from checkout", true, func(r *parcel.Record) { r.Permitted.Mounts[0].Path = "/data" }},
		{"credential", "the credential T is now used", true, func(r *parcel.Record) { r.Permitted.Credentials = []string{"T"} }},
		{"route", "a remote now allows r: GET /x", true, func(r *parcel.Record) { r.Permitted.Remotes = []string{"r: GET /x"} }},
		{"image", "the image is now node, and was host", true, func(r *parcel.Record) { r.Runtime.Image = "node" }},
		{"limit", "the time limit rose from 1m to 2m", false, func(r *parcel.Record) { r.Permitted.Limits[0] = parcel.Limit{Key: "time", Setting: "2m", Value: 120} }},
		{"boundary", "the network boundary no longer passes", false, func(r *parcel.Record) { r.Boundaries[0].Status = parcel.Untested }},
	} {
		before, after := permittedRecord(), permittedRecord()
		c.change(&after)
		if got := parcel.Widened(before, after); !slices.Equal(got, slices.DeleteFunc([]string{c.widened}, func(s string) bool { return s == "" })) {
			t.Errorf("%s: widened %q, want %q", c.name, got, c.widened)
		}
		if differs := parcel.Fingerprint(before) != parcel.Fingerprint(after); differs != c.newPrint {
			t.Errorf("%s: the fingerprint differs: %t", c.name, differs)
		}
	}
}
