// Package child prepares the processes that toolsift starts.
package child

import (
	"os"
	"slices"
	"strings"
)

// Environ returns toolsift's environment less its tokens and the store's address.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		// Windows ignores the case of names.
		return slices.Contains([]string{"TOOLSIFT_TOKEN", "TOOLSIFT_ADMIN_TOKEN", "TOOLSIFT_STORE"}, strings.ToUpper(name))
	})
}
