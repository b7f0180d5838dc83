package config

import (
	"fmt"
	"strings"

	"github.com/joho/godotenv"
)

func (r *reader) readEnv(path string) (map[string]string, error) {
	content, err := r.readText(path)
	if err != nil {
		return nil, err
	}
	// The parser would expand the $ in a password and drop the backslashes of a Windows path,
	// which hosts do not. Private-use characters take their places while it runs.
	hide := strings.NewReplacer(`\\`, `\\`, `\n`, `\n`, `\r`, `\r`, `\"`, `\"`, "$", "\uE000", `\`, "\uE001")
	show := strings.NewReplacer("\uE000", "$", "\uE001", `\`)
	values, err := godotenv.Unmarshal(hide.Replace(string(content)))
	if _, nameless := values[""]; err != nil || nameless {
		// The parser's own message quotes the file.
		return nil, fmt.Errorf("%s has a line that is not NAME=value, or a quote that is not closed", path)
	}
	for name, value := range values {
		values[name] = show.Replace(value)
	}
	return values, nil
}
