package chart

import "testing"

func TestGeometry(t *testing.T) {
	c := Chart{Links: make([]string, 4), Series: []Series{{Values: []float64{10, 5, 0, 20}}, {Values: []float64{0, 5, 0, 10}}}}
	if top := c.top(); top != 40 {
		t.Errorf("the scale of bars stacked to 30 ends at %v, want 40", top)
	}
	if got, want := c.bars(1, 40), "M11.5 87.5v-12.5h7v12.5zM31.5 50v-25h7v25z"; got != want {
		t.Errorf("the upper bars are %s, want %s", got, want)
	}
	if c.Lines = true; c.top() != 20 {
		t.Errorf("the scale of lines up to 20 ends at %v", c.top())
	}
	if got, want := c.Series[0].curve(20, true), "M5 50h0L15 75h0M35 0h0"; got != want {
		t.Errorf("a curve with a gap is %s, want %s", got, want)
	}
}
