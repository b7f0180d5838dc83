package mask_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/toolsift/toolsift/router/internal/mask"
)

// The samples are put together here so that no scanner takes this file for a leak.
var (
	github  = "ghp_" + strings.Repeat("a1B2", 9)
	keyLine = strings.Repeat("MIIE/v+Q", 8)
	begin   = "-----BEGIN RSA " + "PRIVATE KEY-----"
	end     = "-----END RSA " + "PRIVATE KEY-----"
)

func TestShapes(t *testing.T) {
	for text, want := range map[string]string{
		"use " + github + ".":                                 "use [masked].",
		`"a\n` + github + `"`:                                 `"a\n[masked]"`,
		`"a\\n` + github + `"`:                                `"a\\n[masked]"`,
		`"\u0022` + github + `"`:                              `"\u0022[masked]"`,
		"x%20" + github:                                       "x%20[masked]",
		"AKIA" + "IOSFODNN7EXAMPLE":                           "[masked]",
		"sk-ant-" + "api03-" + strings.Repeat("x_Y-", 9):      "[masked]",
		"xoxb-" + "1234567890-abcdefgh":                       "[masked]",
		"eyJhbGciOiJIUzI1NiJ9." + "eyJzdWIiOiIxIn0.c2lnbmVk":  "[masked]",
		"postgres://app:s3cr%40t@db:5432/x":                   "postgres://app:[masked]@db:5432/x",
		"curl -H 'Authorization: Bearer abcdef1234567890' x":  "curl -H 'Authorization: Bearer [masked]' x",
		"Authorization: Basic dXNlcjpwYXNzd29yZA==":           "Authorization: Basic [masked]",
		`{"password": "two \"words\"","n":9007199254740993}`:  `{"password": "[masked]","n":9007199254740993}`,
		`{"text":"{\"api_key\":\"abcdefgh\"}"}`:               `{"text":"{\"api_key\":\"[masked]\"}"}`,
		"DB_PASSWORD=opensesame\nHOME=/root":                  "DB_PASSWORD=[masked]\nHOME=/root",
		"https://x/?access_token=abc123def456&page=2":         "https://x/?access_token=[masked]&page=2",
		"password: hunter22":                                  "password: [masked]",
		begin + "\n" + keyLine + "\nAbc=\n" + end:             begin + "\n[masked]\n" + end,
		begin + `\r\n` + keyLine + `\r\nAbc=\r\n` + end:       begin + `\r\n[masked]\r\n` + end,
		begin + `\n2\t` + keyLine + `\n3\tAbc=\n4\t` + end:    begin + `\n2\t[masked]\n4\t` + end,
		begin + `\n` + strings.ReplaceAll(keyLine, "/", `\/`): begin + `\n[masked]`,
	} {
		if got := mask.New(nil).Mask(text); got != want {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	for _, text := range []string{
		"pip install sk-learn-model-selection-tools", "task-1234567890123456789012",
		"password = self.password", "token: string;", "secret = loadSecret2()", "API_KEY=$OPENAI_API_KEY",
		`{"token":"ETH","nextPageToken":"abcdef1234567890","max_tokens":"100000000000000"}`,
		`{"password":{"type":"string"},"secret":123456789,"api_key":null}`,
		"https://example.com:8080/a@b", "the bearer of bad news", "eyJuYW1lIjoianVzdCBiYXNlNjQsIG5vIHNpZ25hdHVyZSJ9",
	} {
		if got := mask.New([]string{"", "1", "true"}).Mask(text); got != text {
			t.Errorf("Mask(%q) = %q", text, got)
		}
	}
}

// A quadratic scan would need hours for these.
func TestLongRunsOfNearMisses(t *testing.T) {
	for _, unit := range []string{"sk-", "eyJ-", "password=", "://a:", `\`, "-", begin} {
		text := strings.Repeat(unit, 4<<20/len(unit))
		if got := mask.New(nil).Mask(text + " " + github); got != text+" [masked]" {
			t.Errorf("a run of %q ends as %q", unit, got[max(0, len(got)-60):])
		}
	}
}

func TestAMaskCannotHideACommand(t *testing.T) {
	for _, command := range []string{
		"PASSWORD=abcdef;reboot", `echo "password":"$(reboot)"`, "echo 'secret=';reboot;'x'",
		"Bearer abcdef1234567890|reboot", "x://a:b;reboot;@c", begin + "\nreboot now\n" + end,
	} {
		arguments, _ := json.Marshal(map[string]string{"command": command})
		if got := mask.New(nil).Mask(string(arguments)); !strings.Contains(got, "reboot") {
			t.Errorf("%s is shown as %s", arguments, got)
		}
	}
}

func TestConfiguredValues(t *testing.T) {
	m := mask.New([]string{`pa"ss/wörd<`, "12345678", "abcdefgh", "efghijkl", "nothing"})
	for text, want := range map[string]string{
		`it is pa"ss/wörd<.`:                    `it is [masked].`,
		`{"a": "pa\"ss/wörd<", "b":1.50}`:       `{"a": "[masked]", "b":1.50}`,
		`["pa\u0022ss\/w\u00F6rd\u003c"]`:       `["[masked]"]`,
		`{"text":"[\"pa\\\"ss/w\\u00f6rd<\"]"}`: `{"text":"[\"[masked]\"]"}`,
		`{"cut":"pa\"ss/wörd\u003c and`:         `{"cut":"[masked] and`,
		`?p=pa%22ss%2Fw%C3%B6rd%3C`:             `?p=[masked]`,
		`{"pin":12345678}`:                      `{"pin":"[masked]"}`,
		`1 abcdefghijkl`:                        `1 [masked]`,
		`"\nothing"`:                            `"\nothing"`,
	} {
		if got := m.Mask(text); got != want {
			t.Errorf("Mask(%s) = %s, want %s", text, got, want)
		}
	}
}

func FuzzJSONStaysValid(f *testing.F) {
	for _, seed := range []string{
		`"password":"x`, "\npm_" + strings.Repeat("a", 36), begin + "\n" + keyLine + `\/`, `secret="abcdef12"`, `a":"bcd`, "PASSWORD=", "token:",
	} {
		f.Add(seed, "1234567890123")
	}
	m := mask.New([]string{`a":"bcd`, "234567"})
	f.Fuzz(func(t *testing.T, a, b string) {
		m.Mask(a + b)
		inner, _ := json.Marshal(map[string]any{a: b, b: []any{a, 1234567890}})
		outer, _ := json.Marshal([]any{json.RawMessage(inner), string(inner), a, b, map[string]int{a: 1234567890123}})
		if got := m.Mask(string(outer)); !json.Valid([]byte(got)) {
			t.Errorf("%s became %s", outer, got)
		}
	})
}

func BenchmarkMask(b *testing.B) {
	m := mask.New([]string{"first-configured-value", "second/configured+value", "third-configured-value"})
	small := `{"content":[{"type":"text","text":"Created issue 42 in acme/site: the login page shows the wrong date"}]}`
	for name, body := range map[string]string{"small": small, "large": "[" + strings.Repeat(small+",", 10_000) + "0]"} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				m.Mask(body)
			}
		})
	}
}
