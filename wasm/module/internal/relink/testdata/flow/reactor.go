//go:build wasip1

package main

//go:wasmexport run
func run() { main() }
