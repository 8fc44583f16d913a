package main

import (
	"io/fs"
	"testing/fstest"
)

// project returns a Go module whose test fails.
func project() fs.FS {
	return fstest.MapFS{
		"go.mod": {Data: []byte("module calendar\n\ngo 1.22\n")},
		"leap.go": {Data: []byte(`package calendar

// IsLeap says whether February has 29 days in that year.
func IsLeap(year int) bool {
	return year%4 == 0
}
`)},
		"leap_test.go": {Data: []byte(`package calendar

import "testing"

func TestIsLeap(t *testing.T) {
	for year, want := range map[int]bool{1900: false, 2000: true, 2023: false, 2024: true} {
		if got := IsLeap(year); got != want {
			t.Errorf("IsLeap(%d) = %t, want %t", year, got, want)
		}
	}
}
`)},
	}
}
