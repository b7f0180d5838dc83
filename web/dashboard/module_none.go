//go:build !bundle

package dashboard

import "embed"

// Without the module, the relay answers the catalog page's searches.
var moduleFiles embed.FS
