package files

import (
	"io/fs"
	"syscall"
	"time"
)

// changeTime is zero for a file with no blocks, which the kernel may make up anew at each read.
func changeTime(info fs.FileInfo) time.Time {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Blocks > 0 {
		return time.Unix(stat.Ctimespec.Unix())
	}
	return time.Time{}
}
