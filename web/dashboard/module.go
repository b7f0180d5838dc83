//go:build bundle

package dashboard

import "embed"

//go:embed bundle
var moduleFiles embed.FS
