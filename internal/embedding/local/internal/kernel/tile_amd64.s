#include "textflag.h"

// Every tile keeps two registers of sums for each row. A step takes four bytes from each
// row of a (a float, or two integers) and multiplies them by two registers of b.
//
//	DI, R8       c and its stride in bytes
//	SI, R11      rows 0 and 4 of a
//	R9, R10      a's stride in bytes, and three times that
//	BX, R12      b and its stride in bytes
//	CX           the steps left

#define CLEAR4(p, q, r, s) \
	VPXOR p, p, p; \
	VPXOR q, q, q; \
	VPXOR r, r, r; \
	VPXOR s, s, s

// Clearing the low half of a register clears all of it.
#define CLEAR8 CLEAR4(Y0, Y1, Y2, Y3); CLEAR4(Y4, Y5, Y6, Y7)
#define CLEAR16 CLEAR8; CLEAR4(Y8, Y9, Y10, Y11); CLEAR4(Y12, Y13, Y14, Y15)

#define FOUR_ROWS(ROW, a, s0, s1, s2, s3, s4, s5, s6, s7) \
	ROW((a), s0, s1);         \
	ROW((a)(R9*1), s2, s3);   \
	ROW((a)(R9*2), s4, s5);   \
	ROW((a)(R10*1), s6, s7);  \
	ADDQ $4, a

#define EIGHT_ROWS(ROW) \
	FOUR_ROWS(ROW, SI, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7); \
	FOUR_ROWS(ROW, R11, Z8, Z9, Z10, Z11, Z12, Z13, Z14, Z15)

#define FLOAT512(from, left, right) \
	VBROADCASTSS from, Z18;       \
	VFMADD231PS  Z16, Z18, left;  \
	VFMADD231PS  Z17, Z18, right

#define FLOAT256(from, left, right) \
	VBROADCASTSS from, Y10;      \
	VFMADD231PS  Y8, Y10, left;  \
	VFMADD231PS  Y9, Y10, right

#define INTEGER512(from, left, right) \
	VPBROADCASTD from, Z18;       \
	VPDPWSSD     Z16, Z18, left;  \
	VPDPWSSD     Z17, Z18, right

#define INTEGER256(from, left, right) \
	VPBROADCASTD from, Y10;       \
	VPMADDWD     Y8, Y10, Y11;    \
	VPMADDWD     Y9, Y10, Y12;    \
	VPADDD       Y11, left, left; \
	VPADDD       Y12, right, right

#define STORE(left, right, size) \
	VMOVUPS left, (DI);      \
	VMOVUPS right, size(DI); \
	ADDQ    R8, DI

// SCALE turns a row of sums into floats and stores it. AX points at the row's scale, DX
// at the columns' scales and BX at the bias.
#define SCALE(left, right, size, scale, both) \
	VBROADCASTSS (AX), scale;           \
	ADDQ         $4, AX;                \
	VCVTDQ2PS    left, left;            \
	VMULPS       (DX), scale, both;     \
	VFMADD213PS  (BX), both, left;      \
	VCVTDQ2PS    right, right;          \
	VMULPS       size(DX), scale, both; \
	VFMADD213PS  size(BX), both, right; \
	STORE(left, right, size)

#define SCALE16 \
	SCALE(Z0, Z1, 64, Z16, Z17); \
	SCALE(Z2, Z3, 64, Z16, Z17); \
	SCALE(Z4, Z5, 64, Z16, Z17); \
	SCALE(Z6, Z7, 64, Z16, Z17); \
	SCALE(Z8, Z9, 64, Z16, Z17); \
	SCALE(Z10, Z11, 64, Z16, Z17); \
	SCALE(Z12, Z13, 64, Z16, Z17); \
	SCALE(Z14, Z15, 64, Z16, Z17)

// func floatTileAVX512(c *float32, cStride int, a *float32, aStride int, b *float32, bStride, depth int)
TEXT ·floatTileAVX512(SB), NOSPLIT, $0-56
	MOVQ c+0(FP), DI
	MOVQ cStride+8(FP), R8
	MOVQ a+16(FP), SI
	MOVQ aStride+24(FP), R9
	MOVQ b+32(FP), BX
	MOVQ bStride+40(FP), R12
	MOVQ depth+48(FP), CX
	SHLQ $2, R8
	SHLQ $2, R9
	SHLQ $2, R12
	LEAQ (R9)(R9*2), R10
	LEAQ (SI)(R9*4), R11
	CLEAR16
	PCALIGN $64

step:
	VMOVUPS (BX), Z16
	VMOVUPS 64(BX), Z17
	EIGHT_ROWS(FLOAT512)
	ADDQ    R12, BX
	DECQ    CX
	JNZ     step

	STORE(Z0, Z1, 64)
	STORE(Z2, Z3, 64)
	STORE(Z4, Z5, 64)
	STORE(Z6, Z7, 64)
	STORE(Z8, Z9, 64)
	STORE(Z10, Z11, 64)
	STORE(Z12, Z13, 64)
	STORE(Z14, Z15, 64)
	VZEROUPPER
	RET

// func floatQuarter(c *float32, cStride int, a *float32, aStride int, b *float32, bStride, depth int)
TEXT ·floatQuarter(SB), NOSPLIT, $0-56
	MOVQ c+0(FP), DI
	MOVQ cStride+8(FP), R8
	MOVQ a+16(FP), SI
	MOVQ aStride+24(FP), R9
	MOVQ b+32(FP), BX
	MOVQ bStride+40(FP), R12
	MOVQ depth+48(FP), CX
	SHLQ $2, R8
	SHLQ $2, R9
	SHLQ $2, R12
	LEAQ (R9)(R9*2), R10
	CLEAR8
	PCALIGN $32

step:
	VMOVUPS (BX), Y8
	VMOVUPS 32(BX), Y9
	FOUR_ROWS(FLOAT256, SI, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7)
	ADDQ    R12, BX
	DECQ    CX
	JNZ     step

	STORE(Y0, Y1, 32)
	STORE(Y2, Y3, 32)
	STORE(Y4, Y5, 32)
	STORE(Y6, Y7, 32)
	VZEROUPPER
	RET

// func integerTileAVX512(c *float32, cStride int, a, b *int16, depth int, rowScales, columnScales, bias *float32)
TEXT ·integerTileAVX512(SB), NOSPLIT, $0-64
	MOVQ c+0(FP), DI
	MOVQ cStride+8(FP), R8
	MOVQ a+16(FP), SI
	MOVQ b+24(FP), BX
	MOVQ depth+32(FP), CX
	SHLQ $2, R8
	LEAQ (CX)(CX*1), R9
	SHRQ $1, CX
	LEAQ (R9)(R9*2), R10
	LEAQ (SI)(R9*4), R11
	CLEAR16
	PCALIGN $64

step:
	VMOVDQU32 (BX), Z16
	VMOVDQU32 64(BX), Z17
	EIGHT_ROWS(INTEGER512)
	ADDQ      $128, BX
	DECQ      CX
	JNZ       step

	MOVQ rowScales+40(FP), AX
	MOVQ columnScales+48(FP), DX
	MOVQ bias+56(FP), BX
	SCALE16
	VZEROUPPER
	RET

// func integerTileAVX2(c *float32, cStride int, a, b *int16, depth int, rowScales, columnScales, bias *float32)
TEXT ·integerTileAVX2(SB), NOSPLIT, $0-64
	MOVQ c+0(FP), DI
	MOVQ cStride+8(FP), R8
	MOVQ a+16(FP), SI
	MOVQ b+24(FP), BX
	MOVQ depth+32(FP), CX
	SHLQ $2, R8
	LEAQ (CX)(CX*1), R9
	SHRQ $1, CX
	LEAQ (R9)(R9*2), R10
	CLEAR8
	PCALIGN $32

step:
	VMOVDQU (BX), Y8
	VMOVDQU 32(BX), Y9
	FOUR_ROWS(INTEGER256, SI, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7)
	ADDQ    $128, BX
	DECQ    CX
	JNZ     step

	MOVQ rowScales+40(FP), AX
	MOVQ columnScales+48(FP), DX
	MOVQ bias+56(FP), BX
	SCALE(Y0, Y1, 32, Y8, Y9)
	SCALE(Y2, Y3, 32, Y8, Y9)
	SCALE(Y4, Y5, 32, Y8, Y9)
	SCALE(Y6, Y7, 32, Y8, Y9)
	VZEROUPPER
	RET

// PAIRED takes a step in each third of a row. Z16 to Z21 have the same three steps of b.
#define PAIRED(first, second, third, left, right) \
	VPBROADCASTD first, Z22;      \
	VPBROADCASTD second, Z23;     \
	VPBROADCASTD third, Z24;      \
	VPADDW       Z18, Z22, Z25;   \
	VPADDW       Z16, Z23, Z26;   \
	VPDPWSSD     Z20, Z24, left;  \
	VPDPWSSD     Z21, Z24, right; \
	VPADDW       Z19, Z22, Z27;   \
	VPADDW       Z17, Z23, Z28;   \
	VPDPWSSD     Z25, Z26, left;  \
	VPDPWSSD     Z27, Z28, right

#define FOUR_PAIRED(p, q, r, s0, s1, s2, s3, s4, s5, s6, s7) \
	PAIRED((p), (q), (r), s0, s1);                      \
	PAIRED((p)(R9*1), (q)(R9*1), (r)(R9*1), s2, s3);    \
	PAIRED((p)(R9*2), (q)(R9*2), (r)(R9*2), s4, s5);    \
	PAIRED((p)(R10*1), (q)(R10*1), (r)(R10*1), s6, s7); \
	ADDQ $4, p;                                         \
	ADDQ $4, q;                                         \
	ADDQ $4, r

// START sets a row's sums to its offset, from AX, plus the columns', in Z16 and Z17.
#define START(row, left, right) \
	VPADDD.BCST (4*row)(AX), Z16, left; \
	VPADDD.BCST (4*row)(AX), Z17, right

// func pairedTileAVX512(c *float32, cStride int, a, b *int16, third int, rowScales, columnScales, bias *float32, rowOffsets, columnOffsets *int32)
TEXT ·pairedTileAVX512(SB), NOSPLIT, $0-80
	MOVQ      rowOffsets+64(FP), AX
	MOVQ      columnOffsets+72(FP), DX
	VMOVDQU32 (DX), Z16
	VMOVDQU32 64(DX), Z17
	START(0, Z0, Z1)
	START(1, Z2, Z3)
	START(2, Z4, Z5)
	START(3, Z6, Z7)
	START(4, Z8, Z9)
	START(5, Z10, Z11)
	START(6, Z12, Z13)
	START(7, Z14, Z15)

	// The thirds of row 0 are at SI, AX and DX, and those of row 4 at R11, DI and R8.
	// The thirds of b are R12 bytes apart.
	MOVQ   a+16(FP), SI
	MOVQ   b+24(FP), BX
	MOVQ   third+32(FP), CX
	IMUL3Q $6, CX, R9
	IMUL3Q $64, CX, R12
	LEAQ   (R9)(R9*2), R10
	LEAQ   (SI)(R9*4), R11
	LEAQ   (SI)(CX*2), AX
	LEAQ   (SI)(CX*4), DX
	LEAQ   (R11)(CX*2), DI
	LEAQ   (R11)(CX*4), R8
	SHRQ   $1, CX
	PCALIGN $64

step:
	VMOVDQU32 (BX), Z16
	VMOVDQU32 64(BX), Z17
	VMOVDQU32 (BX)(R12*1), Z18
	VMOVDQU32 64(BX)(R12*1), Z19
	VMOVDQU32 (BX)(R12*2), Z20
	VMOVDQU32 64(BX)(R12*2), Z21
	FOUR_PAIRED(SI, AX, DX, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7)
	FOUR_PAIRED(R11, DI, R8, Z8, Z9, Z10, Z11, Z12, Z13, Z14, Z15)
	ADDQ      $128, BX
	DECQ      CX
	JNZ       step

	MOVQ c+0(FP), DI
	MOVQ cStride+8(FP), R8
	SHLQ $2, R8
	MOVQ rowScales+40(FP), AX
	MOVQ columnScales+48(FP), DX
	MOVQ bias+56(FP), BX
	SCALE16
	VZEROUPPER
	RET
