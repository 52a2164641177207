//go:build !purego

#include "textflag.h"

// func Relax()
TEXT ·Relax(SB), NOSPLIT, $0-0
	ISB $15 // YIELD does nothing on most cores
	RET
