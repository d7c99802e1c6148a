// Package wake tells a goroutine that there is new work, without blocking the sender.
package wake

// Signal leaves one wake-up in a channel of capacity 1, however often it is called.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
