//go:build hosts

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// proxy is nginx with the project's own nginx.conf, in front of two relays.
type proxy struct {
	// Its url is a plain port, added for the test's clients. secureURL is the port of the file.
	*process
	secureURL, certFile string
	trusting            *http.Client
}

func (s *site) nginx(relays [2]*process) *proxy {
	program, err := exec.LookPath("nginx")
	if err != nil {
		s.t.Fatalf("this test needs nginx: %v", err)
	}
	cert, key, trusting := s.certificate()
	secure, plain, conf := s.reserve(), s.reserve(), readFile(filepath.Join(repoRoot, "cmd/toolsift/deploy/nginx.conf"))
	for from, to := range map[string]string{
		"10.0.0.1:7437": strings.TrimPrefix(relays[0].url, "http://"), "10.0.0.2:7437": strings.TrimPrefix(relays[1].url, "http://"),
		"listen 443 ssl": fmt.Sprintf("listen %s ssl; listen %s", secure, plain), "/etc/toolsift/cert.pem": cert, "/etc/toolsift/key.pem": key,
	} {
		if !strings.Contains(conf, from) {
			s.t.Fatalf("nginx.conf no longer has %q, and would reach beyond this test", from)
		}
		conf = strings.ReplaceAll(conf, from, to)
	}
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		conf += kind + "_temp_path " + kind + ";\n"
	}
	main := s.write("nginx.conf", "daemon off; master_process off; pid nginx.pid; events {}\nhttp { access_log off;\n"+conf+"}\n")
	p := &proxy{s.start(exec.Command(program, "-e", "stderr", "-p", s.dir, "-c", main)), "https://" + secure, cert, trusting}
	p.url = "http://" + plain
	waitFor(s.t, "nginx to listen", func() bool {
		conn, err := net.Dial("tcp", plain)
		if err != nil && p.exited.Err() != nil {
			s.t.Fatal("nginx exited")
		}
		return err == nil && conn.Close() == nil
	})
	return p
}

func TestHostBehindNginx(t *testing.T) {
	t.Parallel()
	const app = "https://app.test"
	team := startTeam(t, object{"allowedOrigins": []string{app}}, "--public-url", "https://tools.test")
	front := team.nginx(team.relays)

	for _, tc := range []struct {
		host, origin string
		want         int
	}{
		{"tools.test", "", 200}, {"tools.test", "https://tools.test", 200}, {"tools.test", app, 200},
		{"tools.test", "https://other.test", 403}, {"other.test", "", 403},
	} {
		header := http.Header{"Host": {tc.host}, "Origin": {tc.origin}}
		if status, body := postCall(t, front.trusting, front.secureURL, header, "notes__echo", "{}"); status != tc.want {
			t.Errorf("%+v: got %d, %s", tc, status, body)
		}
	}
	_, body := postCall(t, front.trusting, front.secureURL, nil, "notes__write_note", `{"text":"a"}`)
	wantIn(t, body, "https://tools.test/approvals/")

	// Each needs a request from the relay to arrive while its own is open, and its answer to reach the same relay.
	large := fmt.Sprintf(`{"text":%q}`, strings.Repeat("x", 3<<20))
	for _, face := range []string{"http", "ws"} {
		for _, modern := range []bool{false, true} {
			c := front.connect(face, dial{modern: modern, answer: accept("once")})
			if m := c.call("notes__write_note", `{"text":"b"}`); m.failed() || c.call("notes__echo", large).text() != large {
				t.Errorf("%s, modern %v: %s", face, modern, m.raw)
			}
		}
	}
}
