package walk_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/toolsift/toolsift/catalogs/internal/walk"
)

func TestAStringEndsAtItsQuoteWhereverItsEscapesFall(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune(`"\aaaaaa#![]ܢ€`)
	for range 5000 {
		text := make([]rune, random.IntN(30))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		quoted, err := json.Marshal(string(text))
		if err != nil {
			t.Fatal(err)
		}
		for _, after := range []string{"", `,"and more text"`} {
			c := walk.Cursor{Data: []byte(string(quoted) + after)}
			if got := c.Text(); got != string(text) || c.At != len(quoted) {
				t.Fatalf("%s gives %q, up to byte %d", c.Data, got, c.At)
			}
		}
		cut := walk.Cursor{Data: quoted[:1+random.IntN(len(quoted)-1)]}
		if cut.Skip(); cut.At != len(cut.Data) {
			t.Fatalf("%s, cut short, ends at byte %d", cut.Data, cut.At)
		}
	}
}
