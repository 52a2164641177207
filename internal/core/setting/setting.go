// Package setting words the errors for bad configuration alike in every package.
package setting

import (
	"fmt"
	"time"
)

// NotNegative returns an error if n is negative. name begins it, as in "loop: Config.MaxHandshakes".
func NotNegative[N int | time.Duration](name string, n N) error {
	if n < 0 {
		return fmt.Errorf("%s %v is negative", name, n)
	}
	return nil
}
