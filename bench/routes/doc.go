// Package routes holds Go benchmarks of every route, of the commands, and of the order path alone.
//
//	go -C bench test ./routes -run '^$' -bench . -benchmem
package routes
