#include "textflag.h"

// V0 to V15 hold the sums, four to a row, and V16 to V19 a row of b.

#define CLEAR(p, q, r, s) \
	VEOR p.B16, p.B16, p.B16; \
	VEOR q.B16, q.B16, q.B16; \
	VEOR r.B16, r.B16, r.B16; \
	VEOR s.B16, s.B16, s.B16

#define ROW(from, factor, p, q, r, s) \
	VLD1R.P 4(from), [factor.S4];    \
	VFMLA   V16.S4, factor.S4, p.S4; \
	VFMLA   V17.S4, factor.S4, q.S4; \
	VFMLA   V18.S4, factor.S4, r.S4; \
	VFMLA   V19.S4, factor.S4, s.S4

#define STORE(p, q, r, s) \
	VST1 [p.S4, q.S4, r.S4, s.S4], (R0); \
	ADD  R1<<2, R0

// func floatQuarter(c *float32, cStride int, a *float32, aStride int, b *float32, bStride, depth int)
TEXT ·floatQuarter(SB), NOSPLIT, $0-56
	MOVD c+0(FP), R0
	MOVD cStride+8(FP), R1
	MOVD a+16(FP), R2
	MOVD aStride+24(FP), R3
	MOVD b+32(FP), R4
	MOVD bStride+40(FP), R5
	MOVD depth+48(FP), R6
	ADD  R3<<2, R2, R7
	ADD  R3<<2, R7, R8
	ADD  R3<<2, R8, R9
	CLEAR(V0, V1, V2, V3)
	CLEAR(V4, V5, V6, V7)
	CLEAR(V8, V9, V10, V11)
	CLEAR(V12, V13, V14, V15)

step:
	VLD1 (R4), [V16.S4, V17.S4, V18.S4, V19.S4]
	ADD  R5<<2, R4
	ROW(R2, V20, V0, V1, V2, V3)
	ROW(R7, V21, V4, V5, V6, V7)
	ROW(R8, V22, V8, V9, V10, V11)
	ROW(R9, V23, V12, V13, V14, V15)
	SUBS $1, R6
	BNE  step

	STORE(V0, V1, V2, V3)
	STORE(V4, V5, V6, V7)
	STORE(V8, V9, V10, V11)
	STORE(V12, V13, V14, V15)
	RET
