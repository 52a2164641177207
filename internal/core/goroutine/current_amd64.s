//go:build !purego

#include "textflag.h"

// func Current() ID
TEXT ·Current(SB), NOSPLIT, $0-8
	MOVQ TLS, CX
	MOVQ 0(CX)(TLS*1), AX
	MOVQ AX, ret+0(FP)
	RET

// func leavesStack() bool
TEXT ·leavesStack(SB), NOSPLIT|NOFRAME, $0-1
	MOVQ TLS, CX
	MOVQ 0(CX)(TLS*1), CX
	MOVQ 8(CX), CX // the top of the goroutine's stack
	MOVQ SP, DX
	MOVQ BP, AX

next:
	CMPQ AX, DX
	JLS  done
	CMPQ AX, CX
	JCC  done
	MOVQ AX, DX
	MOVQ 0(AX), AX
	JMP  next

done:
	TESTQ AX, AX
	SETNE ret+0(FP)
	RET
