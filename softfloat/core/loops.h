/* What the generated arithmetic and the hand-written plumbing know of each other. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { MAX_ARRAYS = 4 }; /* the operands, then the result */

struct signature {
    const char *name;
    int arity, operand_size, result_size;
};

struct loop {
    void (*run)(size_t count, char *const *arrays);
    size_t step; /* count is a multiple of this power of two */
};

/* Parallel tables. The first ends with a null name. */
extern const struct signature sf_signatures[];
extern const struct loop sf_baseline_loops[], sf_avx2_loops[], sf_avx512_loops[];

struct kernel {
    const struct signature *signature;
    const struct loop *loop;
};

int sf_best_instruction_set(void);
int sf_find(const char *name, int instruction_set, struct kernel *kernel);
void sf_run(const struct kernel *kernel, size_t count, char *const *arrays, const ptrdiff_t *strides);
extern int sf_threads;
