package dashboard

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/toolsift/toolsift/router/admin"
	"github.com/toolsift/toolsift/web/dashboard/internal/format"
	"github.com/toolsift/toolsift/web/dashboard/internal/toolform"
)

// shownResultBytes is the most of a result that the page shows.
const shownResultBytes = 256 << 10

// A trial is a tool's page, with what came of its form if that was sent.
type trial struct {
	tool    admin.Tool
	rulings []admin.Ruling
	grade   admin.ToolGrade
	fields  []toolform.Field
	form    url.Values

	arguments string
	reply     admin.Reply
	approval  admin.Approval
	err       error
}

func (s *site) findTool(r *http.Request) (trial, error) {
	tool, rulings, err := s.admin.Tool(r.PathValue("id"))
	if err != nil {
		return trial{}, problem{http.StatusNotFound, "No such tool", format.Sentence(strings.TrimPrefix(err.Error(), admin.ErrNotFound.Error()+": "))}
	}
	return trial{tool: tool, rulings: rulings, grade: gradeOf(s.admin.LatestGrades(), tool), fields: toolform.Fields(tool.Tool.Input()), form: r.PostForm}, nil
}

func (t trial) page() page {
	return page{title: t.tool.Tool.Name, section: "/catalog", body: toolBody(t)}
}

func (s *site) tool(r *http.Request) (page, error) {
	t, err := s.findTool(r)
	if err != nil {
		return page{}, err
	}
	return t.page(), nil
}

// try calls the tool. When the gate asks, the page asks too, and posts the same form again with the answer.
func (s *site) try(r *http.Request) (page, error) {
	t, err := s.findTool(r)
	if err != nil {
		return page{}, err
	}
	if id := t.form.Get("approval"); id != "" {
		if err := s.applyAnswer(r, id); err != nil {
			return page{}, err
		}
	}
	if t.arguments = strings.TrimSpace(t.form.Get("json")); t.arguments == "" {
		t.arguments, t.err = toolform.Arguments(t.fields, t.form)
	}
	if t.err == nil {
		t.reply, t.err = s.admin.Call(r.Context(), t.tool.ID, json.RawMessage(t.arguments))
	}
	if t.reply.ApprovalID != "" {
		t.approval, err = s.admin.Approval(r.Context(), t.reply.ApprovalID)
	}
	return t.page(), err
}

// resend is the form as it was sent, as names and values in turn, for the answer to carry.
func (t trial) resend() []string {
	pairs := []string{"approval", t.approval.ID, "json", t.form.Get("json")}
	for _, field := range t.fields {
		pairs = append(pairs, field.Key, t.form.Get(field.Key))
	}
	return pairs
}

// texts returns the text parts of a result, which are easier to read outside their JSON.
func texts(result json.RawMessage) (parts []string) {
	var outline struct{ Content []struct{ Type, Text string } }
	_ = json.Unmarshal(result, &outline) // a result of another shape is still shown as JSON
	for _, part := range first(outline.Content, listedRows) {
		if part.Type == "text" {
			parts = append(parts, format.Cut(part.Text, shownResultBytes))
		}
	}
	return parts
}
