//go:build !linux

package checkpoint

// Extended attributes and the time of a file's creation are read only on Linux.

func readExtended(string) string { return "" }

func setExtended(_, _, _ string) error { return nil }

func birth(string) (int64, bool) { return 0, false }
