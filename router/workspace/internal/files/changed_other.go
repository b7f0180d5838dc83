//go:build !linux && !darwin

package files

import (
	"io/fs"
	"time"
)

// changeTime is not known here, so nothing is cached.
func changeTime(fs.FileInfo) time.Time { return time.Time{} }
