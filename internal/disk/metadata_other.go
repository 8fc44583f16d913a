//go:build !linux

package disk

import (
	"io/fs"
	"os"
)

// copyMetadata declines: here an ACL is not an extended attribute, so only
// writing in place is sure to keep it.
func copyMetadata(*os.Root, string, fs.FileInfo, *os.File) bool { return false }
