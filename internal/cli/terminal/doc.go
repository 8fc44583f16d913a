// Package terminal reads and writes the command's standard streams, whether they
// are terminals or pipes, and reaches the clipboard. It knows nothing of runs.
package terminal
