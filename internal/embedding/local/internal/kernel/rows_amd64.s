#include "textflag.h"

// These are the functions of portable.go for rows whose length is a multiple of 32.
// SI points at the row, CX is its length, and AX the index of the values in hand.

// ACROSS combines the lanes of Y0 and leaves the result in each of them. It overwrites Y1.
#define ACROSS(OP) \
	VPERM2F128 $1, Y0, Y0, Y1; \
	OP         Y1, Y0, Y0;     \
	VPERMILPS  $0x4e, Y0, Y1;  \
	OP         Y1, Y0, Y0;     \
	VPERMILPS  $0xb1, Y0, Y1;  \
	OP         Y1, Y0, Y0

#define ACROSS512(OP) \
	VEXTRACTF64X4 $1, Z0, Y1; \
	OP            Y1, Y0, Y0; \
	ACROSS(OP);               \
	VBROADCASTSS  X0, Z0

#define NEXT(count, label) \
	ADDQ $count, AX; \
	CMPQ AX, CX;     \
	JLT  label

// func addAVX2(x, y []float32) float32
TEXT ·addAVX2(SB), NOSPLIT, $0-52
	MOVQ   x_base+0(FP), SI
	MOVQ   x_len+8(FP), CX
	MOVQ   y_base+24(FP), DI
	XORQ   AX, AX
	VXORPS Y0, Y0, Y0

next:
	VMOVUPS (SI)(AX*4), Y1
	VMOVUPS 32(SI)(AX*4), Y2
	VADDPS  (DI)(AX*4), Y1, Y1
	VADDPS  32(DI)(AX*4), Y2, Y2
	VMOVUPS Y1, (SI)(AX*4)
	VMOVUPS Y2, 32(SI)(AX*4)
	VADDPS  Y1, Y2, Y2
	VADDPS  Y2, Y0, Y0
	NEXT(16, next)

	ACROSS(VADDPS)
	VZEROUPPER
	MOVSS X0, ret+48(FP)
	RET

#define SQUARE(offset, sum) \
	VSUBPS      offset(SI)(AX*4), Y5, Y4; \
	VFMADD231PS Y4, Y4, sum

// func squaresAVX2(x []float32, center float32) float32
TEXT ·squaresAVX2(SB), NOSPLIT, $0-36
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	VBROADCASTSS center+24(FP), Y5
	XORQ         AX, AX
	VXORPS       Y0, Y0, Y0
	VXORPS       Y1, Y1, Y1
	VXORPS       Y2, Y2, Y2
	VXORPS       Y3, Y3, Y3

next:
	SQUARE(0, Y0)
	SQUARE(32, Y1)
	SQUARE(64, Y2)
	SQUARE(96, Y3)
	NEXT(32, next)

	VADDPS Y1, Y0, Y0
	VADDPS Y3, Y2, Y2
	VADDPS Y2, Y0, Y0
	ACROSS(VADDPS)
	VZEROUPPER
	MOVSS  X0, ret+32(FP)
	RET

// func rescaleAVX2(x, gain, bias []float32, center, factor float32)
TEXT ·rescaleAVX2(SB), NOSPLIT, $0-80
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	MOVQ         gain_base+24(FP), DI
	MOVQ         bias_base+48(FP), BX
	VBROADCASTSS center+72(FP), Y2
	VBROADCASTSS factor+76(FP), Y3
	XORQ         AX, AX

next:
	VMOVUPS     (SI)(AX*4), Y0
	VSUBPS      Y2, Y0, Y0
	VMULPS      (DI)(AX*4), Y3, Y1
	VFMADD213PS (BX)(AX*4), Y1, Y0
	VMOVUPS     Y0, (SI)(AX*4)
	NEXT(8, next)

	VZEROUPPER
	RET

// func roundAVX2(dst []int16, src []float32, factor float32)
TEXT ·roundAVX2(SB), NOSPLIT, $0-52
	MOVQ         dst_base+0(FP), DI
	MOVQ         src_base+24(FP), SI
	MOVQ         src_len+32(FP), CX
	VBROADCASTSS factor+48(FP), Y2
	XORQ         AX, AX

next:
	VMULPS    (SI)(AX*4), Y2, Y0
	VMULPS    32(SI)(AX*4), Y2, Y1
	VCVTPS2DQ Y0, Y0
	VCVTPS2DQ Y1, Y1
	VPACKSSDW Y1, Y0, Y0
	VPERMQ    $0xd8, Y0, Y0 // the packing interleaves the halves
	VMOVDQU   Y0, (DI)(AX*2)
	NEXT(16, next)

	VZEROUPPER
	RET

// LOAD_TERMS reads six terms of a polynomial from BX.
#define LOAD_TERMS(t0, t1, t2, t3, t4, t5) \
	VBROADCASTSS 0(BX), t0; \
	VBROADCASTSS 4(BX), t1; \
	VBROADCASTSS 8(BX), t2; \
	VBROADCASTSS 12(BX), t3; \
	VBROADCASTSS 16(BX), t4; \
	VBROADCASTSS 20(BX), t5

#define POLYNOMIAL(of, result, t0, t1, t2, t3, t4, t5) \
	VMOVAPS     t0, result; \
	VFMADD213PS t1, of, result; \
	VFMADD213PS t2, of, result; \
	VFMADD213PS t3, of, result; \
	VFMADD213PS t4, of, result; \
	VFMADD213PS t5, of, result

// func geluAVX2(x []float32, terms *[7]float32, factor, flat, half float32)
TEXT ·geluAVX2(SB), NOSPLIT, $0-44
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	MOVQ         terms+24(FP), BX
	VBROADCASTSS factor+32(FP), Y5
	VBROADCASTSS flat+36(FP), Y6
	VBROADCASTSS half+40(FP), Y7
	VXORPS       Y8, Y8, Y8
	LOAD_TERMS(Y9, Y10, Y11, Y12, Y13, Y14)
	VBROADCASTSS 24(BX), Y15
	XORQ         AX, AX

next:
	VMOVUPS     (SI)(AX*4), Y0
	VSUBPS      Y0, Y8, Y1
	VMAXPS      Y0, Y1, Y1     // |x|
	VMULPS      Y5, Y1, Y2
	VMINPS      Y6, Y2, Y2
	POLYNOMIAL(Y2, Y3, Y9, Y10, Y11, Y12, Y13, Y14)
	VFMADD213PS Y15, Y2, Y3
	VMULPS      Y3, Y3, Y3
	VMULPS      Y3, Y3, Y3
	VMULPS      Y3, Y3, Y3
	VMULPS      Y3, Y3, Y3
	VDIVPS      Y3, Y1, Y1
	VMAXPS      Y0, Y8, Y0
	VFNMADD231PS Y7, Y1, Y0
	VMOVUPS     Y0, (SI)(AX*4)
	NEXT(8, next)

	VZEROUPPER
	RET

// func softmaxAVX2(x []float32, terms *[6]float32, log2E, least float32)
TEXT ·softmaxAVX2(SB), NOSPLIT, $0-40
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	MOVQ         terms+24(FP), BX
	VBROADCASTSS log2E+32(FP), Y5
	VBROADCASTSS least+36(FP), Y6
	LOAD_TERMS(Y9, Y10, Y11, Y12, Y13, Y14)
	VMOVUPS      (SI), Y0
	XORQ         AX, AX

greatest:
	VMOVUPS (SI)(AX*4), Y1
	VMOVUPS 32(SI)(AX*4), Y2
	VMAXPS  64(SI)(AX*4), Y1, Y1
	VMAXPS  96(SI)(AX*4), Y2, Y2
	VMAXPS  Y1, Y2, Y2
	VMAXPS  Y2, Y0, Y0
	NEXT(32, greatest)

	ACROSS(VMAXPS)
	VMULPS Y5, Y0, Y7
	VXORPS Y0, Y0, Y0
	XORQ   AX, AX

power:
	VMOVUPS     (SI)(AX*4), Y1
	VFMSUB213PS Y7, Y5, Y1
	VMAXPS      Y1, Y6, Y1
	VCVTPS2DQ   Y1, Y2         // the whole part of the exponent
	VCVTDQ2PS   Y2, Y3
	VSUBPS      Y3, Y1, Y1
	POLYNOMIAL(Y1, Y3, Y9, Y10, Y11, Y12, Y13, Y14)
	VPSLLD      $23, Y2, Y2
	VPADDD      Y2, Y3, Y3
	VMOVUPS     Y3, (SI)(AX*4)
	VADDPS      Y3, Y0, Y0
	NEXT(8, power)

	ACROSS(VADDPS)
	VDIVPS Y0, Y14, Y0 // the last term is 1
	XORQ   AX, AX

divide:
	VMULPS  (SI)(AX*4), Y0, Y1
	VMULPS  32(SI)(AX*4), Y0, Y2
	VMOVUPS Y1, (SI)(AX*4)
	VMOVUPS Y2, 32(SI)(AX*4)
	NEXT(16, divide)

	VZEROUPPER
	RET

// func softmaxAVX512(x []float32, terms *[6]float32, log2E, least float32)
TEXT ·softmaxAVX512(SB), NOSPLIT, $0-40
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	MOVQ         terms+24(FP), BX
	VBROADCASTSS log2E+32(FP), Z5
	VBROADCASTSS least+36(FP), Z6
	LOAD_TERMS(Z9, Z10, Z11, Z12, Z13, Z14)
	VMOVUPS      (SI), Z0
	XORQ         AX, AX

greatest:
	VMOVUPS (SI)(AX*4), Z1
	VMAXPS  64(SI)(AX*4), Z1, Z1
	VMAXPS  Z1, Z0, Z0
	NEXT(32, greatest)

	ACROSS512(VMAXPS)
	VMULPS Z5, Z0, Z7
	VXORPS Y0, Y0, Y0
	XORQ   AX, AX

power:
	VMOVUPS     (SI)(AX*4), Z1
	VFMSUB213PS Z7, Z5, Z1
	VMAXPS      Z1, Z6, Z1
	VRNDSCALEPS $0, Z1, Z2
	VSUBPS      Z2, Z1, Z1
	POLYNOMIAL(Z1, Z3, Z9, Z10, Z11, Z12, Z13, Z14)
	VSCALEFPS   Z2, Z3, Z3
	VMOVUPS     Z3, (SI)(AX*4)
	VADDPS      Z3, Z0, Z0
	NEXT(16, power)

	ACROSS512(VADDPS)
	VDIVPS Z0, Z14, Z0
	XORQ   AX, AX

divide:
	VMULPS  (SI)(AX*4), Z0, Z1
	VMULPS  64(SI)(AX*4), Z0, Z2
	VMOVUPS Z1, (SI)(AX*4)
	VMOVUPS Z2, 64(SI)(AX*4)
	NEXT(32, divide)

	VZEROUPPER
	RET

// func dotAVX2(x, y []int16) int32
TEXT ·dotAVX2(SB), NOSPLIT, $0-52
	MOVQ  x_base+0(FP), SI
	MOVQ  x_len+8(FP), CX
	MOVQ  y_base+24(FP), DI
	XORQ  AX, AX
	VPXOR Y0, Y0, Y0

next:
	VMOVDQU  (SI)(AX*2), Y1
	VPMADDWD (DI)(AX*2), Y1, Y1
	VPADDD   Y1, Y0, Y0
	NEXT(16, next)

	ACROSS(VPADDD)
	VZEROUPPER
	MOVD X0, AX
	MOVL AX, ret+48(FP)
	RET
