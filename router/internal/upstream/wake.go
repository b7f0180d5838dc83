package upstream

import "context"

// Wake returns once the server runs, so that Snapshot shows its live lists and not cached ones. It fails as Do does.
func (s *Server) Wake(ctx context.Context) error {
	s.hold()
	defer s.release()
	if _, err := s.acquire(ctx); err != nil {
		return s.describe(ctx, err)
	}
	return nil
}
