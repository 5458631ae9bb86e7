// viaC makes 100 allocations of 1,000 bytes through a C function, and direct 50 of 5,000.
package main

// #include <stdlib.h>
// void *kept;
// void grab(void) { kept = malloc(1000); }
import "C"

//go:noinline
func viaC() { C.grab() }

//go:noinline
func direct() { C.malloc(5000) }

func main() {
	done := make(chan bool)
	go func() {
		for i := 0; i < 50; i++ {
			direct()
		}
		done <- true
	}()
	for i := 0; i < 100; i++ {
		viaC()
	}
	<-done
}
