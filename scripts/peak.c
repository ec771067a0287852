// Prints what all cores of an x86 processor can do in a second: multiply-adds in each type, and bytes read from memory.
// It uses AVX2 alone, so a processor with AVX-512 can do more.

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TURNS = 20000000, WORDS = 1 << 27 };
static long *memory, total;

// Each turn adds to twelve registers of sums.
#define PRODUCTS(name, sum)                                                    \
    static void name(void) {                                                   \
        _Pragma("omp parallel") for (int turn = 0; turn < TURNS; turn++)       \
            asm volatile(".irp r,0,1,2,3,4,5,6,7,8,9,10,11\n" sum "\n.endr"); \
    }

PRODUCTS(f32, "vfmadd231ps %ymm14, %ymm15, %ymm\\r")
PRODUCTS(i16, "vpmaddwd %ymm14, %ymm15, %ymm13; vpaddd %ymm13, %ymm\\r, %ymm\\r")
PRODUCTS(i8, "vpmaddubsw %ymm14, %ymm15, %ymm13; vpmaddwd %ymm12, %ymm13, %ymm13; vpaddd %ymm13, %ymm\\r, %ymm\\r")

static void reads(void) {
    long sum = 0, *words = memory;
#pragma omp parallel for simd reduction(+ : sum)
    for (long at = 0; at < WORDS; at++) sum += words[at];
    *(volatile long *)&total = sum;
}

static double rate(void (*work)(void), double amount) {
    double best = 1e9;
    for (int round = 0; round < 10; round++) {
        double start = omp_get_wtime();
        work();
        double seconds = omp_get_wtime() - start;
        if (seconds < best) best = seconds;
    }
    return amount / best;
}

int main(void) {
    const double sums = 12.0 * TURNS * omp_get_max_threads(), bytes = 8.0 * WORDS;
    memory = memset(malloc(bytes), 1, bytes);
    printf("{\"f32\": %g, \"i16\": %g, ", rate(f32, 8 * sums), rate(i16, 16 * sums));
    printf("\"i8\": %g, \"bytes\": %g}\n", rate(i8, 32 * sums), rate(reads, bytes));
}
