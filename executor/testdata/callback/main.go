// Callback waits in a routine before, inside and after a callback from C, and prints what each wait gave.
package main

// void callBack(void);
import "C"

import (
	"context"
	"fmt"
	"log"

	"github.com/eddy/eddy/executor"
)

//export inGo
func inGo() { descend(200) }

func descend(frames int) {
	if frames > 0 {
		descend(frames - 1)
		return
	}
	fmt.Println(executor.Yield(context.Background()))
}

func main() {
	for _, unlocked := range []bool{false, true} {
		e, err := executor.New(executor.Config{Unlocked: unlocked})
		if err != nil {
			log.Fatal(err)
		}
		executor.Async(context.Background(), e, func(context.Context) (int, error) {
			descend(200)
			C.callBack()
			descend(0)
			return 0, nil
		})
		if err := e.Shutdown(context.Background()); err != nil {
			log.Fatal(err)
		}
	}
}
