package meaning_test

import (
	"testing"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/wasm/engine"
	"github.com/toolsift/toolsift/wasm/meaning"
)

func TestTheTableIsSmallAndTheEngineReadsIt(t *testing.T) {
	if size := len(meaning.Table()); size > 5_000_000 {
		t.Errorf("the table has %d bytes, over 5 MB", size)
	}
	e, err := engine.New(catalogs.DefaultSettings())
	if err == nil {
		_, err = e.WithMeaning(meaning.Table())
	}
	if err != nil {
		t.Error(err)
	}
}
