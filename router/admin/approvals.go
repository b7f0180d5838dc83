package admin

import (
	"context"

	"github.com/toolsift/toolsift/router/internal/store"
)

type (
	// Approval is the question whether one call may run, and its answer.
	Approval = store.Approval
	// Answer is a yes for "once", the "tool" or the "server", or a no, and who gave it.
	Answer = store.Answer
	// Standing is an answer of "always", given for one token.
	Standing = store.Standing
)

// Approvals returns the calls that wait for an answer, oldest first.
func (a *Admin) Approvals(ctx context.Context) ([]Approval, error) {
	pending, err := a.store.PendingApprovals(ctx)
	for i := range pending {
		pending[i].Rewritten = nil // it is not masked
	}
	return pending, err
}

// CountWaiting returns how many calls wait for an answer.
func (a *Admin) CountWaiting(ctx context.Context) (int, error) { return a.store.CountPending(ctx) }

// Approval returns an approval in any state, or ErrNotFound.
func (a *Admin) Approval(ctx context.Context, id string) (Approval, error) {
	approval, err := a.store.Approval(ctx, id)
	if err != nil {
		return Approval{}, err
	}
	approval.Rewritten = nil
	return *approval, nil
}

// Answer answers an approval, whichever process asked. The first answer wins; a later one gets ErrAnswered.
func (a *Admin) Answer(ctx context.Context, id string, answer Answer) error {
	return a.store.AnswerApproval(ctx, id, answer)
}

// StandingAnswers returns every token's standing answers.
func (a *Admin) StandingAnswers(ctx context.Context) ([]Standing, error) {
	return a.store.StandingAnswers(ctx)
}

// RevokeStanding removes a standing answer, or returns ErrNotFound.
func (a *Admin) RevokeStanding(ctx context.Context, id string) error {
	return a.store.RevokeStanding(ctx, id)
}
