package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/report"
)

const recordSuffix = ".record.json"

// makeOutFolder fails before the work, not after it.
func makeOutFolder(dir string) error {
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fault.Misusef("--out: %w", err).WithFix("name a folder that you can write")
	}
	trial, err := os.CreateTemp(dir, ".airlock")
	if err != nil {
		return fault.Misusef("--out: cannot write in %s: %w", dir, errors.Unwrap(err)).WithFix("name a folder that you can write")
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}

func writeRecords(dir string, entries []report.Entry) error {
	write := func(name string, render func(io.Writer) error) error {
		var content bytes.Buffer
		if err := render(&content); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, name), content.Bytes(), 0o644)
	}
	var records []parcel.Record
	for _, entry := range entries {
		record := entry.Record
		records = append(records, record)
		err := cmp.Or(
			write(record.Entry+recordSuffix, func(w io.Writer) error { return printJSON(w, record) }),
			write(record.Entry+".record.md", func(w io.Writer) error { return report.Record(w, record) }))
		if err != nil {
			return err
		}
	}
	return write("junit.xml", func(w io.Writer) error { return report.JUnit(w, records) })
}

// readRecords takes a record, a parcel, or a folder that `test --out` wrote.
func readRecords(path string) ([]parcel.Record, error) {
	if path == "" {
		return nil, nil
	}
	files := []string{path}
	if listed, err := os.ReadDir(path); err == nil {
		files = nil
		for _, file := range listed {
			if strings.HasSuffix(file.Name(), recordSuffix) {
				files = append(files, filepath.Join(path, file.Name()))
			}
		}
	}
	const fix = "name a record or a folder that `airlock test --out` wrote, or a parcel"
	if len(files) == 0 {
		return nil, fault.Misusef("--against: %s holds no record", path).WithFix(fix)
	}
	var records []parcel.Record
	for _, file := range files {
		record, err := readRecord(file)
		if err != nil {
			return nil, fault.Misusef("--against: %s is not a record: %w", file, err).WithFix(fix)
		}
		records = append(records, record)
	}
	return records, nil
}

func readRecord(path string) (record parcel.Record, err error) {
	if opened, err := parcel.Open(path); err == nil {
		return opened.Record, opened.Close()
	}
	content, err := readBounded(path)
	if err != nil {
		return record, err
	}
	if err := json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &record); err != nil {
		return record, err
	}
	if record.Version != parcel.Version || record.Entry == "" {
		return record, errors.New("it has no entry, or a version that this release does not know")
	}
	return record, nil
}
