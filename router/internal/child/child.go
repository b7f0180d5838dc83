// Package child prepares the processes that toolsift starts.
package child

import (
	"os"
	"slices"
	"strings"
)

// Environ returns toolsift's environment less its tokens, the store's address, and
// the TOOLSIFT_VAR_ secrets, each of which is meant for one server.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		// Windows ignores the case of names.
		name = strings.ToUpper(name)
		return slices.Contains([]string{"TOOLSIFT_TOKEN", "TOOLSIFT_ADMIN_TOKEN", "TOOLSIFT_STORE"}, name) || strings.HasPrefix(name, "TOOLSIFT_VAR_")
	})
}
