package admin

// live is the relay that runs in this process.
type live struct{}
