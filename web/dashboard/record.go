package dashboard

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/toolsift/toolsift/router/admin"
	"github.com/toolsift/toolsift/web/dashboard/internal/format"
)

func (s *site) record(r *http.Request) (page, error) {
	ctx := r.Context()
	record, err := s.admin.Record(ctx, r.PathValue("id"))
	if err != nil {
		return page{}, err
	}
	var approval admin.Approval
	if record.ApprovalID != "" {
		if approval, err = s.admin.Approval(ctx, record.ApprovalID); err != nil && !errors.Is(err, admin.ErrNotFound) {
			return page{}, err
		}
	}
	var related []thread
	if record.Kind == "search" || record.SearchID != "" {
		searchID := record.SearchID
		if record.Kind == "search" {
			searchID = record.ID
		}
		// The relay traces a call to a search for half an hour, and the bounds spare the store a look through the whole record.
		led, err := s.admin.Records(ctx, admin.Filter{
			SearchID: searchID, Since: record.Time.Add(-time.Hour), Until: record.Time.Add(time.Hour), Brief: true,
		})
		if err == nil {
			related, err = s.threads(ctx, led.Records)
		}
		if err != nil {
			return page{}, err
		}
	}
	title := cmp.Or(record.Tool, record.Query, record.Kind)
	return page{title: title, section: "/activity", body: recordBody(record, approval, related), refresh: atOnce}, nil
}

// sizeNote gives a body's size, and says so if the record holds only its start.
func sizeNote(kept string, whole int) string {
	if len(kept) < whole && !json.Valid([]byte(kept)) {
		return format.Bytes(whole) + ", of which the first " + format.Bytes(len(kept)) + " are kept"
	}
	return format.Bytes(max(whole, len(kept)))
}

func wayIn(r admin.Record) string {
	if r.Bridged {
		return r.Face + ", through the bridge"
	}
	return r.Face
}
