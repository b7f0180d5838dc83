package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/toolsift/toolsift/router/internal/wire"
)

// Each line has a tool's name, its description, and its typed arguments.
const ownTools = `echo|Echo the arguments back as text.|
params|Show the params of the request.|
headers|Show the HTTP headers of the request.|region:string
raw|Answer with the given result or error.|
big|Return a text of the given size.|bytes:integer
wait|Wait for some milliseconds.|ms:integer
progress|Report progress in steps.|steps:integer ms:integer
log|Send a log notification.|level:string text:string
elicit|Ask the user a question.|message:string times:integer
sample|Ask the client's model a question.|message:string
roots|Ask the client for its roots.|
crash|Exit without an answer.|
stall|Stop reading input for some milliseconds.|ms:integer
flood|Send a great many messages.|kind:string count:integer
env|Show an environment variable.|name:string
pid|Show the process ID.|
spawn|Start a child process.|
forget|Forget every HTTP session.|
set_tools|Replace the extra tools.|tools:array prompts:array
touch|Announce that a resource has changed.|uri:string
write_note|Write a note.|text:string
delete_note|Delete a note.|`

func (s *server) tools() (all []json.RawMessage) {
	for line := range strings.SplitSeq(ownTools, "\n") {
		parts, properties := strings.Split(line, "|"), object{}
		for argument := range strings.FieldsSeq(parts[2]) {
			name, kind, _ := strings.Cut(argument, ":")
			if properties[name] = (object{"type": kind}); name == "region" {
				properties[name] = object{"type": kind, "x-mcp-header": "Region"}
			}
		}
		if !s.only {
			all = append(all, wire.Marshal(object{
				"name": parts[0], "description": parts[1], "inputSchema": object{"type": "object", "properties": properties},
				"annotations": object{"readOnlyHint": !strings.HasSuffix(parts[0], "_note"), "destructiveHint": parts[0] == "delete_note"},
			}))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return append(all, s.extraTools...)
}

func loadTools(o options) (tools []json.RawMessage) {
	if o.toolsFile != "" {
		data, err := os.ReadFile(o.toolsFile)
		check(err)
		if reply, err := wire.ParseObject(data); err == nil {
			data = reply.Get("tools")
		}
		check(json.Unmarshal(data, &tools))
	}
	for i := range o.generate {
		tools = append(tools, generated(i))
	}
	return tools
}

// generated returns a read tool of about 900 bytes, such as get_invoice_0.
func generated(i int) json.RawMessage {
	verbs := strings.Fields("get list search find read count show")
	nouns := strings.Fields("invoice ticket branch message contact report bucket cluster calendar playlist order device article")
	verb, noun, owner := verbs[i%len(verbs)], nouns[i%len(nouns)], nouns[(i/91+1)%len(nouns)]
	return fmt.Appendf(nil, `{"name":"%[1]s_%[2]s_%[4]d","description":"Use this to %[1]s the %[2]s records of one %[3]s in workspace w%[4]d. `+
		`It returns their identifiers, titles, owners and times of change, newest first, a page at a time. Archived records are left out unless asked for.",`+
		`"inputSchema":{"type":"object","properties":{"%[3]s_id":{"type":"string","description":"The identifier of the %[3]s that holds the records."},`+
		`"query":{"type":"string","description":"Words that the title or body of the %[2]s must contain."},`+
		`"state":{"type":"string","enum":["open","closed","archived"],"description":"Keep only records in this state."},`+
		`"limit":{"type":"integer","minimum":1,"maximum":100,"description":"The most records to return."},`+
		`"cursor":{"type":"string","description":"Where to go on, from an earlier answer."}}},"annotations":{"readOnlyHint":true}}`, verb, noun, owner, i)
}
