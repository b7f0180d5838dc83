package dashboard

import (
	"cmp"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/toolsift/toolsift/web/dashboard/internal/format"
	"github.com/toolsift/toolsift/web/dashboard/internal/snippet"
)

// tokenStandIn marks the place of a token that has not been made yet.
const tokenStandIn = "YOUR_TOKEN"

// A hookup is the ways in which one host can reach this toolsift. An empty snippet is a way that is not open.
type hookup struct {
	host        snippet.Host
	stdio, http string
	// shared says that this process is a relay that hosts can join.
	shared bool
	// token is set on the one page that follows its making.
	token, refusal string
}

func (s *site) connect(r *http.Request) (page, error) { return s.connectPage(r, hookup{}), nil }

func (s *site) createToken(r *http.Request) (page, error) {
	token, err := s.admin.CreateToken(r.Context(), strings.TrimSpace(r.PostFormValue("name")), "")
	if err != nil {
		p := s.connectPage(r, hookup{refusal: format.Sentence(err.Error())})
		p.status = http.StatusBadRequest
		return p, nil //nolint:nilerr // The page says why, beside the form.
	}
	return s.connectPage(r, hookup{token: token}), nil
}

func (s *site) connectPage(r *http.Request, h hookup) page {
	hosts, process := snippet.Hosts(), s.admin.Process()
	h.host = hosts[max(slices.IndexFunc(hosts, func(host snippet.Host) bool { return host.Name == r.FormValue("host") }), 0)]
	args := []string{"stdio"}
	if h.shared = process.Kind == "serve"; h.shared {
		args = append(args, "--relay", process.URL)
	} else if process.ConfigPath != "" {
		args = append(args, "--config", process.ConfigPath)
	}
	// Desktop hosts lack the PATH of a shell.
	program, _ := os.Executable()
	h.stdio = h.host.Stdio(cmp.Or(program, "toolsift"), append(args, s.dataDirFlag()...))
	if h.shared && h.host.HTTP != nil {
		h.http = h.host.HTTP(s.origin(r).JoinPath("mcp").String(), cmp.Or(h.token, tokenStandIn))
	}
	return page{title: "Connect a host", section: "/servers", body: connectBody(h)}
}
