package catalogs_test

import (
	"strings"
	"testing"

	"github.com/toolsift/toolsift/catalogs"
)

func TestRiskOfNames(t *testing.T) {
	for risk, names := range map[catalogs.Risk]string{
		catalogs.Read:        "read_file pods_list getWorkflowRun list_payments get_charge get_deleted_items list_commands get-sum slack_get_post",
		catalogs.Write:       "frobnicate query create_issue get_or_create search_and_replace search_replace mark_as_read update_list get_and_frobnicate 截图 list_clear view_update search_index_drop transfer_list revert_diff",
		catalogs.Destructive: "delete_repo DeleteRepo HTTPDelete get_and_delete list_delete drop_table git_reset DELETE_ALL",
		catalogs.Exec:        "run_command warm_exec execute_sql browser_evaluate bash",
		catalogs.Billing:     "create_payment charge_card create_refund place_order buy_domain",
	} {
		for name := range strings.FieldsSeq(names) {
			tool := catalogs.Tool{Name: name}
			if got := tool.Risk(); got != risk {
				t.Errorf("%s is %s, want %s", name, got, risk)
			}
			if tool.Grave() != (risk == catalogs.Destructive || risk == catalogs.Billing) {
				t.Errorf("%s: Grave() = %v", name, tool.Grave())
			}
		}
	}
}

func TestRiskOfAnnotations(t *testing.T) {
	for _, c := range []struct {
		name, annotations string
		want              catalogs.Risk
		grave             bool
	}{
		{"echo", `{"readOnlyHint":true}`, catalogs.Read, false},
		{"echo", `{"readOnlyHint":"true"}`, catalogs.Write, false},
		{"run_report", `{"readOnlyHint":true}`, catalogs.Read, false},
		{"delete_repo", `{"readOnlyHint":true,"destructiveHint":false}`, catalogs.Destructive, true},
		{"run_command", `{"readOnlyHint":true}`, catalogs.Exec, false},
		{"get_page", `{"readOnlyHint":false}`, catalogs.Write, false},
		{"browser_click", `{"destructiveHint":true}`, catalogs.Destructive, false},
	} {
		tool := catalogs.Tool{Name: c.name, Annotations: []byte(c.annotations)}
		if tool.Risk() != c.want || tool.Grave() != c.grave {
			t.Errorf("%s %s is %s, grave %v", c.name, c.annotations, tool.Risk(), tool.Grave())
		}
	}
}

func TestRiskOfDescriptions(t *testing.T) {
	for _, c := range []struct {
		name, description string
		want              catalogs.Risk
	}{
		{"contact_with_list", "Create a contact and add it to a list.", catalogs.Write},
		{"message_read", "\n  Marks a message as read.", catalogs.Write},
		{"price_list", "Deletes or keeps a list.", catalogs.Write},
		{"view_commit", "Shows one commit.", catalogs.Read},
		{"view_commit", "", catalogs.Write},
		{"price_list", "Prices by region.", catalogs.Read},
		{"web_search", "Executes a search.", catalogs.Read},
		{"web_search", "Initiates a search.", catalogs.Read},
		{"search_book", "📚 Searches for books.", catalogs.Read},
		{"get_logs", "Download the logs.", catalogs.Read},
		{"create_issue", "Get an issue made.", catalogs.Write},
	} {
		if got := (catalogs.Tool{Name: c.name, Description: c.description}).Risk(); got != c.want {
			t.Errorf("%s %q is %s, want %s", c.name, c.description, got, c.want)
		}
	}
}
