//go:build !purego

#include "textflag.h"

// func Current() ID
TEXT ·Current(SB), NOSPLIT, $0-8
	MOVD g, R0
	MOVD R0, ret+0(FP)
	RET

// func leavesStack() bool
TEXT ·leavesStack(SB), NOSPLIT|NOFRAME, $0-1
	MOVD 8(g), R2 // the top of the goroutine's stack
	MOVD 0(g), R1
	MOVD R29, R0

next:
	CMP  R1, R0
	BLS  done
	CMP  R2, R0
	BHS  done
	MOVD R0, R1
	MOVD (R0), R0
	B    next

done:
	CMP  $0, R0
	CSET NE, R0
	MOVB R0, ret+0(FP)
	RET
