/* Runs a generated loop on arrays of any length and stride, on as many threads as pay. */
#include "loops.h"

#include <pthread.h>

enum { BASELINE, AVX2, AVX512 };
enum { BLOCK_BYTES = 4096, BYTES_PER_THREAD = 1 << 20, MAX_THREADS = 64 };
enum { STAGE_CASES = 1024, STAGE_BYTES = 8 * STAGE_CASES };

int sf_threads = 1;

#ifdef __x86_64__
#include <xmmintrin.h>

int sf_best_instruction_set(void) {
#define HAS __builtin_cpu_supports
    if (!HAS("avx2") || !HAS("fma")) return BASELINE; /* every processor with both has F16C */
    return HAS("avx512f") && HAS("avx512cd") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl")
               ? AVX512 : AVX2;
}

/* The loops need round-to-nearest, subnormals and no traps, whatever the caller has set.
   Restoring the state also hides the exception flags that they raise. */
enum { DEFAULT_MXCSR = 0x1f80, MXCSR_FLAGS = 0x3f };

typedef unsigned float_state;

static float_state enter_default_state(void) {
    const float_state state = _mm_getcsr();
    if ((state & ~MXCSR_FLAGS) != DEFAULT_MXCSR) _mm_setcsr(DEFAULT_MXCSR);
    return state;
}

static void restore_state(float_state state) { _mm_setcsr(state); }
#else
#include <fenv.h>

int sf_best_instruction_set(void) { return BASELINE; }

typedef fenv_t float_state;

static float_state enter_default_state(void) {
    float_state state;
    fegetenv(&state);
    fesetenv(FE_DFL_ENV);
    return state;
}

static void restore_state(float_state state) { fesetenv(&state); }
#endif

const struct loop *sf_find(const char *key, int instruction_set) {
    for (const struct entry *entry = sf_index; entry->key; entry++)
        if (!strcmp(entry->key, key)) return &entry->loops[instruction_set];
    return NULL;
}

struct job {
    const struct kernel *kernel;
    size_t count;
    char *arrays[MAX_ARRAYS];
    const ptrdiff_t *strides;
};

static int widest_array(const struct kernel *kernel) {
    int widest = 0;
    for (int k = 1; k < kernel->arrays; k++)
        if (kernel->sizes[k] >= kernel->sizes[widest]) widest = k;
    return widest;
}

static void copy(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                 ptrdiff_t size, size_t count) {
#define COPY(SIZE)                                                         \
    case SIZE:                                                             \
        _Pragma("GCC unroll 8") for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++) \
            memcpy(to + i * to_stride, from + i * from_stride, SIZE);      \
        break
    switch (size) { COPY(1); COPY(2); COPY(4); COPY(8); }
}

static void run_one_case(const struct kernel *kernel, char *const *arrays, size_t index) {
    char is_unsure, *one_case[MAX_ARRAYS + 1];
    for (int k = 0; k < kernel->arrays; k++) one_case[k] = arrays[k] + index * kernel->sizes[k];
    one_case[kernel->arrays] = &is_unsure;
    kernel->loop[1].run(1, one_case, kernel->settings);
    if (is_unsure && kernel->settle) kernel->settle(one_case);
}

static int overlap(const char *x, const char *y) {
    return (uintptr_t)x - (uintptr_t)y + STAGE_BYTES < 2 * STAGE_BYTES;
}

/* Runs a staged kernel on at most STAGE_CASES. Operands that a result may overwrite are saved. */
static void run_stages(const struct kernel *kernel, size_t count, char **arrays) {
    _Alignas(64) char saved[MAX_STAGED_INPUTS][STAGE_BYTES], doubts[STAGE_CASES];
    for (int k = 0; k < kernel->inputs; k++)
        for (int out = kernel->inputs; out < kernel->arrays; out++)
            if (arrays[k] != saved[k] && overlap(arrays[k], arrays[out]))
                arrays[k] = memcpy(saved[k], arrays[k], count * kernel->sizes[k]);
    arrays[kernel->arrays] = doubts;
    kernel->loop->run(count, arrays, kernel->settings);
    for (const char *next = doubts; (next = memchr(next, 1, doubts + count - next)); next++)
        run_one_case(kernel, arrays, next - doubts);
}

static void run_loop(const struct kernel *kernel, size_t count, char *const *arrays) {
    if (!kernel->is_staged) return kernel->loop->run(count, arrays, kernel->settings);
    for (size_t done = 0; done < count; done += STAGE_CASES) {
        char *block[MAX_ARRAYS + 1];
        for (int k = 0; k < kernel->arrays; k++) block[k] = arrays[k] + done * kernel->sizes[k];
        run_stages(kernel, count - done < STAGE_CASES ? count - done : STAGE_CASES, block);
    }
}

/* Strided arrays, and a tail shorter than the loop's step, pass through buffers. */
static void run_buffered(const struct job *job, size_t done) {
    const struct kernel *kernel = job->kernel;
    const struct loop *loop = kernel->loop;
    const size_t block = BLOCK_BYTES / kernel->sizes[widest_array(kernel)];
    _Alignas(64) char buffers[MAX_ARRAYS][BLOCK_BYTES];
    for (const size_t first = done; done < job->count;) {
        size_t count = job->count - done;
        if (count > block) count = block;
        else if (count > loop->step) count &= -loop->step;
        const size_t padded = (count + loop->step - 1) & -loop->step;
        char *arrays[MAX_ARRAYS];
        for (int k = 0; k < kernel->arrays; k++) {
            const ptrdiff_t size = kernel->sizes[k], stride = job->strides[k];
            char *start = job->arrays[k] + (ptrdiff_t)done * stride;
            arrays[k] = stride == size && count == padded ? start : buffers[k];
            if (k >= kernel->inputs || arrays[k] == start || (stride == 0 && done > first)) continue;
            copy(buffers[k], size, start, stride, size, count);
            /* Zeros would send the loop down its slow path; ordinary numbers do not. */
            memset(buffers[k] + count * size, 0x3f, (padded - count) * size);
        }
        run_loop(kernel, padded, arrays);
        for (int k = kernel->inputs; k < kernel->arrays; k++)
            if (arrays[k] == buffers[k])
                copy(job->arrays[k] + (ptrdiff_t)done * job->strides[k], job->strides[k],
                     buffers[k], kernel->sizes[k], kernel->sizes[k], count);
        done += count;
    }
}

static void run_in_order(const struct job *job) {
    const struct kernel *kernel = job->kernel;
    size_t direct = job->count & -kernel->loop->step;
    for (int k = 0; k < kernel->arrays; k++)
        if (job->strides[k] != kernel->sizes[k]) direct = 0;
    if (direct) run_loop(kernel, direct, job->arrays);
    if (direct < job->count) run_buffered(job, direct);
}

static struct job part_of(const struct job *job, size_t start, size_t count) {
    struct job part = *job;
    part.count = count;
    for (int k = 0; k < job->kernel->arrays; k++)
        part.arrays[k] += (ptrdiff_t)start * job->strides[k];
    return part;
}

/* NumPy's arrays start anywhere in a cache line, so the cases before the next line go first. */
static void *run_job(void *argument) {
    const struct job *job = argument;
    const int widest = widest_array(job->kernel);
    const size_t size = job->kernel->sizes[widest];
    const int is_long = job->count * size >= 4 * BLOCK_BYTES;
    const size_t before = is_long ? -(uintptr_t)job->arrays[widest] % 64 / size : 0;
    const struct job head = part_of(job, 0, before);
    const struct job rest = part_of(job, before, job->count - before);
    const float_state state = enter_default_state();
    run_in_order(&head);
    run_in_order(&rest);
    restore_state(state);
    return NULL;
}

/* NumPy lets an output trail an operand in the same memory, counting on a pass in order. */
static int must_run_in_order(const struct job *job) {
    for (int out = job->kernel->inputs; out < job->kernel->arrays; out++)
        for (int k = 0; k < job->kernel->inputs; k++) {
            const ptrdiff_t stride = job->strides[out];
            const uintptr_t from = (uintptr_t)job->arrays[k], to = (uintptr_t)job->arrays[out];
            const size_t span = job->count * (size_t)(stride < 0 ? -stride : stride);
            if (from == to ? job->strides[k] != stride : (from > to ? from - to : to - from) < span)
                return 1;
        }
    return 0;
}

void sf_run(const struct kernel *kernel, size_t count, char *const *arrays, const ptrdiff_t *strides) {
    struct job whole = {kernel, count, {0}, strides};
    for (int k = 0; k < kernel->arrays; k++) whole.arrays[k] = arrays[k];
    size_t parts = count * (kernel->sizes[0] + kernel->sizes[kernel->inputs]) / BYTES_PER_THREAD;
    if (parts > (size_t)sf_threads) parts = sf_threads;
    if (parts > MAX_THREADS) parts = MAX_THREADS;
    if (parts < 2 || must_run_in_order(&whole)) {
        run_job(&whole);
        return;
    }
    struct job jobs[MAX_THREADS];
    pthread_t threads[MAX_THREADS];
    int started[MAX_THREADS];
    const size_t share = count / parts & -(size_t)BLOCK_BYTES;
    for (size_t part = parts; part--;) {
        jobs[part] = part_of(&whole, part * share, part == parts - 1 ? count - part * share : share);
        started[part] = part && !pthread_create(&threads[part], NULL, run_job, &jobs[part]);
        if (!started[part]) run_job(&jobs[part]);
    }
    for (size_t part = 0; part < parts; part++)
        if (started[part]) pthread_join(threads[part], NULL);
}
