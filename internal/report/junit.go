package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/parcel"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
}

// JUnit writes one suite for each entry and one case for each probe. What was
// not tested is skipped, and an entry that did not succeed always has a case that fails.
func JUnit(w io.Writer, records []parcel.Record) error {
	all := junitSuites{Name: "airlock", Suites: mapped(records, junitSuiteOf)}
	for _, suite := range all.Suites {
		all.Tests, all.Failures, all.Errors = all.Tests+suite.Tests, all.Failures+suite.Failures, all.Errors+suite.Errors
	}
	document, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(document)+"\n")
	}
	return err
}

func junitSuiteOf(r parcel.Record) junitSuite {
	suite := junitSuite{Name: Line(r.Entry)}
	for _, name := range parcel.BoundaryNames() {
		var b parcel.Boundary
		if i := slices.IndexFunc(r.Boundaries, func(b parcel.Boundary) bool { return b.Name == name }); i >= 0 {
			b = r.Boundaries[i]
		}
		for _, p := range b.Probes {
			suite.add(name, p)
		}
		if status := statusOf(r, name); !slices.ContainsFunc(b.Probes, func(p parcel.Probe) bool { return p.Status == status }) {
			suite.add(name, parcel.Probe{Name: name, Status: status, Evidence: cmp.Or(b.Reason, r.Reason, "no probe ran")})
		}
	}
	switch {
	case r.Result == parcel.Error:
		suite.Cases = append(suite.Cases, junitCase{Class: suite.Name, Name: "result", Error: &junitMessage{Text(r.Reason)}})
		suite.Errors++
	case !r.Result.Good() && suite.Failures == 0:
		suite.add("entry", parcel.Probe{Name: "result", Status: parcel.Fail, Evidence: string(r.Result) + ": " + r.Reason})
	}
	suite.Tests = len(suite.Cases)
	return suite
}

func (s *junitSuite) add(boundary string, p parcel.Probe) {
	output := strings.TrimSpace(strings.Join([]string{p.Claim, p.Evidence, p.Control}, "\n"))
	c := junitCase{Class: s.Name + "." + boundary, Name: Line(p.Name), Output: Text(output)}
	switch p.Status {
	case parcel.Pass:
	case parcel.Fail:
		c.Failure = &junitMessage{Text(p.Evidence)}
		s.Failures++
	default:
		c.Skipped = &junitMessage{"untested: " + Text(p.Evidence)}
		s.Skipped++
	}
	s.Cases = append(s.Cases, c)
}
