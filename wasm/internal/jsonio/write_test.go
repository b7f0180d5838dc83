package jsonio_test

import (
	"testing"

	"github.com/toolsift/toolsift/wasm/internal/jsonio"
)

func TestOneLineTouchesOnlyTheSpaceBetweenTokens(t *testing.T) {
	got := jsonio.OneLine([]byte("{\r\n\t" + `"z \" \\" : [1.50, "\u00e9 \\\" ", 9007199254740993],` + "\n" + ` "a": " "}`))
	if want := `{"z \" \\":[1.50,"\u00e9 \\\" ",9007199254740993],"a":" "}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}
