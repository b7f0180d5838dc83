package upstream

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/toolsift/toolsift/router/config"
	"github.com/toolsift/toolsift/router/internal/child"
)

// ParentConfigs names the variable that lists, as PATH does, the configs of the
// toolsift processes above this one. One that finds its own there was started by itself.
const ParentConfigs = "TOOLSIFT_PARENT_CONFIGS"

// basicVariables is what "inheritEnv": false leaves: enough to find programs, a home and a place for temporary files.
const basicVariables = "HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR TZ USER " +
	"APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE"

// environment returns a server's variables. Later entries win.
func environment(spec config.Server, configPath string) []string {
	basic := strings.Fields(basicVariables)
	env := slices.DeleteFunc(child.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		same := func(other string) bool {
			return name == other || runtime.GOOS == "windows" && strings.EqualFold(name, other)
		}
		return slices.ContainsFunc(spec.UnsetEnv, same) || spec.MinimalEnv && !slices.ContainsFunc(basic, same)
	})
	for _, name := range slices.Sorted(maps.Keys(spec.Env)) {
		env = append(env, name+"="+spec.Env[name])
	}
	const separator = string(os.PathListSeparator)
	return append(env, ParentConfigs+"="+strings.Trim(os.Getenv(ParentConfigs)+separator+configPath, separator))
}
